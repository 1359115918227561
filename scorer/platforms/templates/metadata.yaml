command: python3 /app/program/scoring.py /app/input/ /app/output/

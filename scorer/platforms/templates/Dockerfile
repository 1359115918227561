# The competition's docker_image. Codabench's default has too old a Python.
FROM python:3.11-slim
COPY requirements.txt .
RUN pip install --no-cache-dir -r requirements.txt

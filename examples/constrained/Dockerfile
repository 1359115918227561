FROM busybox:1.36
COPY predict.sh /predict.sh
CMD ["/bin/sh", "/predict.sh"]

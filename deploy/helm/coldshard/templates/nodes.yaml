# Gives each pod of the StatefulSets its host name, whether or not the application in it is ready.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "coldshard.name" . }}-nodes
  labels: {{- include "coldshard.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "coldshard.labels" . | nindent 4 }}
  ports:
    - {name: coldshard-http, port: 9464}

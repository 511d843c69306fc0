{{- if .Values.podMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "coldshard.name" . }}
  labels: {{- include "coldshard.labels" . | nindent 4 }}
    {{- with .Values.podMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "coldshard.labels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: coldshard-http
{{- end }}

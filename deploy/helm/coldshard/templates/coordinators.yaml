{{- define "coldshard.coordinatorContainer" -}}
args: [serve, --role, coordinator]
env:
  - name: COLDSHARD_JOURNAL_URL
    valueFrom:
      secretKeyRef:
        name: {{ required "a cluster needs journal.secretName" .Values.journal.secretName | quote }}
        key: {{ .Values.journal.secretKey | quote }}
{{ include "coldshard.readiness" . }}
{{- end -}}

{{- if eq .Values.mode "cluster" -}}
{{- $name := include "coldshard.name" . -}}
{{- $labels := include "coldshard.componentLabels" (list . "coordinator") -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}-coordinator
  labels: {{- include "coldshard.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.coordinators.replicas }}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template: {{- include "coldshard.pod" (dict "top" . "component" "coordinator"
    "placement" .Values.coordinators "container" (include "coldshard.coordinatorContainer" .)
    "volumes" (list (dict "name" "coldshard-data" "emptyDir" dict))) | nindent 4 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "coldshard.labels" . | nindent 4 }}
spec:
  selector: {{- $labels | nindent 4 }}
  ports:
    - {name: tls, port: 7400, targetPort: coldshard-grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}-coordinator
  labels: {{- include "coldshard.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $labels | nindent 6 }}
{{- end }}

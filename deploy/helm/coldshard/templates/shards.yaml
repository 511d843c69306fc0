{{- define "coldshard.shardContainer" -}}
args: [serve, --role, storage, --node, shard-$(POD_INDEX)]
env:
  - name: POD_INDEX
    valueFrom: {fieldRef: {fieldPath: "metadata.labels['apps.kubernetes.io/pod-index']"}}
{{ include "coldshard.readiness" . }}
{{- end -}}

{{- if eq .Values.mode "cluster" -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "coldshard.name" . }}-shard
  labels: {{- include "coldshard.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.shards.replicas }}
  podManagementPolicy: Parallel
  serviceName: {{ include "coldshard.name" . }}-nodes
  selector:
    matchLabels: {{- include "coldshard.componentLabels" (list . "shard") | nindent 6 }}
  template: {{- include "coldshard.pod" (dict "top" . "component" "shard" "placement" .Values.shards
    "container" (include "coldshard.shardContainer" .)) | nindent 4 }}
  volumeClaimTemplates:
    - {{- include "coldshard.claim" (list "coldshard-data" .Values.shards.storage) | nindent 6 }}
{{- end }}

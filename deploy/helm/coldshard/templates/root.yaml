{{- /* SQLite's locks and shared memory need the application and coldshard on one machine. */ -}}
{{- $root := .Values.root -}}
{{- $mounts := list (dict "name" "root" "mountPath" $root.mountPath) -}}
{{- $volumes := $root.volumes -}}
{{- $args := list "serve" "--role" "storage" "--node" "root" -}}
{{- if eq .Values.mode "sidecar" -}}
  {{- if not $root.application }}{{ fail "a sidecar needs root.application" }}{{ end -}}
  {{- $args = list "serve" -}}
  {{- $mounts = append $mounts (dict "name" "coldshard-socket" "mountPath" "/run/coldshard") -}}
  {{- $volumes = append $volumes (dict "name" "coldshard-socket" "emptyDir" dict) -}}
{{- else if not (or $root.application $root.existingClaim) -}}
  {{- fail "nothing would put a database in the root's volume: set root.application or root.existingClaim" -}}
{{- end -}}
{{- with $root.existingClaim -}}
  {{- $volumes = append $volumes (dict "name" "root" "persistentVolumeClaim" (dict "claimName" .)) -}}
{{- end -}}
{{- $others := list -}}
{{- with $root.application -}}
  {{- $mounted := dict "volumeMounts" (concat $mounts (default list .volumeMounts)) -}}
  {{- $others = list (merge $mounted . (dict "name" "application")) -}}
{{- end -}}
{{- $container := dict "args" $args "volumeMounts" $mounts | toYaml -}}
{{- /* The application should not lose its traffic because coldshard is not ready. */ -}}
{{- if not $others -}}
  {{- $container = print $container "\n" (include "coldshard.readiness" .) -}}
{{- end -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "coldshard.name" . }}-root
  labels: {{- include "coldshard.labels" . | nindent 4 }}
spec:
  replicas: 1
  serviceName: {{ include "coldshard.name" . }}-nodes
  selector:
    matchLabels: {{- include "coldshard.componentLabels" (list . "root") | nindent 6 }}
  template: {{- include "coldshard.pod" (dict "top" . "component" "root" "placement" $root
    "container" $container "others" $others "volumes" $volumes) | nindent 4 }}
  volumeClaimTemplates:
    - {{- include "coldshard.claim" (list "coldshard-data" $root.dataStorage) | nindent 6 }}
    {{- if not $root.existingClaim }}
    - {{- include "coldshard.claim" (list "root" $root.storage) | nindent 6 }}
    {{- end }}

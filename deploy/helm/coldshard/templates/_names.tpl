{{/* Short enough for the suffixes that the chart and a StatefulSet add. */}}
{{- define "coldshard.name" -}}
{{- $name := .Release.Name | trunc 30 | trimSuffix "-" -}}
{{- contains "coldshard" $name | ternary $name (print $name "-coldshard") -}}
{{- end -}}

{{/* The coordinators' service, and the identity of every process. */}}
{{- define "coldshard.host" -}}
{{ include "coldshard.name" . }}.{{ .Release.Namespace }}.svc
{{- end -}}

{{/* A storage node's host is its pod's name in this domain. */}}
{{- define "coldshard.nodeDomain" -}}
{{ include "coldshard.name" . }}-nodes.{{ .Release.Namespace }}.svc
{{- end -}}

{{- define "coldshard.tlsSecret" -}}
{{- if eq (empty .Values.tls.secretName) (empty .Values.tls.issuerRef) -}}
{{- fail "a cluster needs either tls.secretName or tls.issuerRef" -}}
{{- end -}}
{{- .Values.tls.secretName | default (print (include "coldshard.name" .) "-tls") -}}
{{- end -}}

{{- define "coldshard.labels" -}}
app.kubernetes.io/name: coldshard
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Takes (list $ COMPONENT). */}}
{{- define "coldshard.componentLabels" -}}
{{ include "coldshard.labels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/*
A pod's template. Takes a dict:
  top                 the chart's context
  component           its label
  placement           the values that have its nodeSelector and tolerations
  container           what its coldshard container adds to the common part, as YAML
  others, volumes     further containers and volumes
*/}}
{{- define "coldshard.pod" -}}
{{- $values := .top.Values -}}
{{- $labels := include "coldshard.componentLabels" (list .top .component) -}}
{{- $own := fromYaml .container -}}
{{- $container := include "coldshard.container" .top | fromYaml -}}
{{- $_ := set $own "volumeMounts" (concat $container.volumeMounts (default list $own.volumeMounts)) -}}
metadata:
  labels: {{- $labels | nindent 4 }}
  annotations:
    # A process reads its config once.
    checksum/config: {{ include "coldshard.config" .top | sha256sum | quote }}
    kubectl.kubernetes.io/default-container: coldshard
spec:
  {{- if not .others }}
  automountServiceAccountToken: false
  {{- end }}
  terminationGracePeriodSeconds: 60
  securityContext: {{ toJson $values.podSecurityContext }}
  imagePullSecrets: {{ toJson $values.imagePullSecrets }}
  nodeSelector: {{ toJson .placement.nodeSelector }}
  tolerations: {{ toJson .placement.tolerations }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- $labels | nindent 10 }}
  containers: {{- append (default list .others) (merge $own $container) | toYaml | nindent 4 }}
  volumes:
    - name: coldshard-config
      configMap: {name: {{ include "coldshard.name" .top }}}
    {{- if eq $values.mode "cluster" }}
    - name: coldshard-tls
      secret: {secretName: {{ include "coldshard.tlsSecret" .top | quote }}, defaultMode: 288}  # 0440
    {{- end }}
    {{- with .volumes }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end -}}

{{- define "coldshard.container" -}}
name: coldshard
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
workingDir: /etc/coldshard
resources: {{ toJson .Values.resources }}
securityContext:
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities: {drop: [ALL]}
livenessProbe:
  httpGet: {path: /livez, port: coldshard-http}
  timeoutSeconds: 5
  failureThreshold: 6
ports:
  - {name: coldshard-http, containerPort: 9464}
  {{- if eq .Values.mode "cluster" }}
  - {name: coldshard-grpc, containerPort: 7400}
  {{- end }}
volumeMounts:
  - {name: coldshard-config, mountPath: /etc/coldshard, readOnly: true}
  - {name: coldshard-data, mountPath: /var/lib/coldshard}
  {{- if eq .Values.mode "cluster" }}
  - {name: coldshard-tls, mountPath: /run/tls, readOnly: true}
  {{- end }}
{{- end -}}

{{- define "coldshard.readiness" -}}
readinessProbe:
  httpGet: {path: /readyz, port: coldshard-http}
  periodSeconds: 5
  timeoutSeconds: 5
{{- end -}}

{{/* Takes (list NAME STORAGE). The claim outlives its pod, and the release. */}}
{{- define "coldshard.claim" -}}
metadata: {name: {{ first . }}}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: {{ (last .).size | quote }}}}
  {{- with (last .).className }}
  storageClassName: {{ quote . }}
  {{- end }}
{{- end -}}

{{- if and (eq .Values.mode "cluster") .Values.tls.issuerRef -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ include "coldshard.name" . }}
  labels: {{- include "coldshard.labels" . | nindent 4 }}
spec:
  secretName: {{ include "coldshard.tlsSecret" . }}
  issuerRef: {{ toJson .Values.tls.issuerRef }}
  privateKey: {algorithm: ECDSA, size: 256}
  usages: [digital signature, server auth, client auth]
  dnsNames:
    - {{ include "coldshard.host" . }}
    - "*.{{ include "coldshard.nodeDomain" . }}"
{{- end }}

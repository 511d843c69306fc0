{{/* The user's coldshard.toml, with the paths and addresses of this release. */}}
{{- define "coldshard.config" -}}
{{- $cluster := eq .Values.mode "cluster" -}}
{{- $config := trimPrefix "\ufeff" .Values.config | fromToml -}}
{{- with $config.Error -}}{{ fail (print "config is not TOML: " .) }}{{- end -}}
{{- if not $config.projects -}}
  {{- fail "config has no [[projects]]: pass --set-file config=coldshard.toml" -}}
{{- end -}}
{{- range list "nodes" "shards" "tls" -}}
  {{- if hasKey $config . }}{{ fail (print "the chart sets `" . "`: take it out of config") }}{{ end -}}
{{- end -}}
{{- if dig "journal" "url" "" $config -}}
  {{- fail "take journal.url out of config: a cluster reads it from journal.secretName" -}}
{{- end -}}

{{- $folder := clean .Values.root.mountPath -}}
{{- range $config.projects -}}
  {{- $root := required "a project in config has no root" .root -}}
  {{- $root = isAbs $root | ternary $root (print $folder "/" $root) | clean -}}
  {{- if not (hasPrefix (print $folder "/") $root) -}}
    {{- fail (printf "the root %s is outside root.mountPath, %s" $root $folder) -}}
  {{- end -}}
  {{- $_ := set . "root" $root -}}
  {{- if $cluster }}{{ $_ := set . "node" "root" }}{{ end -}}
{{- end -}}

{{- $service := dict "listen" "unix:/run/coldshard/api.sock" "metrics_listen" "0.0.0.0:9464" -}}
{{- $ours := dict "data_dir" "/var/lib/coldshard/data" "service" $service -}}
{{- if $cluster -}}
  {{- $_ := set $service "listen" "0.0.0.0:7400" -}}
  {{/* Time for the service to stop sending calls to a pod that is ending. */}}
  {{- $_ := set $service "shutdown_delay" (dig "service" "shutdown_delay" "5s" $config) -}}
  {{- $_ := set $ours "tls" (dict
        "certificate" "/run/tls/tls.crt" "key" "/run/tls/tls.key" "ca" "/run/tls/ca.crt") -}}
  {{- $peer := dict "name" (include "coldshard.host" .) "role" "peer" "projects" (list "*") -}}
  {{- $_ := set $config "identities" (append (default list $config.identities) $peer) -}}

  {{- $pods := dict "root" "root-0" -}}
  {{- $shards := list -}}
  {{- range until (int .Values.shards.replicas) -}}
    {{- $name := printf "shard-%d" . -}}
    {{- $_ := set $pods $name $name -}}
    {{- $shards = append $shards (dict "name" $name "node" $name) -}}
  {{- end -}}
  {{- $nodes := list -}}
  {{- range $name, $pod := $pods -}}
    {{- $address := printf "%s-%s.%s:7400"
          (include "coldshard.name" $) $pod (include "coldshard.nodeDomain" $) -}}
    {{- $nodes = append $nodes (dict "name" $name "address" $address "listen" "0.0.0.0:7400") -}}
  {{- end -}}
  {{- $_ := set $config "nodes" $nodes -}}
  {{- $_ := set $config "shards" $shards -}}
{{- end -}}
{{- mergeOverwrite $config $ours | toToml -}}
{{- end -}}

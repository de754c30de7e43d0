{{- /* These are not in crds/, where Helm 4 would apply them over Modelplane's own and no Helm would upgrade them. */}}
{{- range .Files.Get "crds.yaml" | trimPrefix "---\n" | splitList "\n---\n" }}
{{- $crd := fromYaml . }}
{{- $present := lookup $crd.apiVersion $crd.kind "" $crd.metadata.name }}
{{- $isOurs := eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $present) $.Release.Name }}
{{- if and $.Values.installCRDs (or (not $present) $isOurs) }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toJson $crd }}
{{- end }}
{{- end }}

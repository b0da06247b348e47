# The whitelist check of /admit/tolerations/validate, for Open Policy Agent. `data.whitelist` is the
# cluster's list, and POST / answers with `main`.
package system

main := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": {"uid": input.request.uid, "allowed": allowed},
}

default allowed := true

allowed := false if {
	input.request.resource.resource == "pods"
	input.request.operation in {"CREATE", "UPDATE"}
	count(data.whitelist) > 0
	some toleration in input.request.object.spec.tolerations
	not whitelisted(toleration)
}

whitelisted(narrow) if {
	some wide in data.whitelist
	covers_key(wide, narrow)
	covers_effect(wide, narrow)
	covers_time(wide, narrow)
	covers_value(wide, narrow)
}

covers_key(wide, narrow) if wide.key == narrow.key

covers_key(wide, _) if {
	not wide.key
	wide.operator == "Exists"
}

covers_effect(wide, narrow) if wide.effect == narrow.effect

covers_effect(wide, _) if not wide.effect

covers_time(wide, _) if not wide.tolerationSeconds

covers_time(wide, narrow) if wide.tolerationSeconds >= narrow.tolerationSeconds

covers_value(wide, _) if wide.operator == "Exists"

covers_value(wide, narrow) if wide == narrow

covers_value(wide, narrow) if {
	narrow.operator == "Equal"
	wide.value == narrow.value
}

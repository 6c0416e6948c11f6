package guard

import (
	"encoding/json"
	"slices"
)

const asksPerson = "anthropic/requiresUserInteraction"

// howToCall returns a tool's fields that say who may call it and how. No lock holds them, so they are
// written anew from fixed words. Without them a tool that needs a task could not be called, and the
// model could call one that is only for an app's own buttons, or only with the person's consent.
func howToCall(tool object) object {
	kept, meta, sentMeta := object{}, object{}, objectOf(tool["_meta"])
	if support := stringOf(objectOf(tool["execution"])["taskSupport"]); slices.Contains([]string{"forbidden", "optional", "required"}, support) {
		kept["execution"] = encode(object{"taskSupport": encode(support)})
	}
	if string(sentMeta[asksPerson]) == "true" {
		meta[asksPerson] = encode(true)
	}
	if sent := objectOf(sentMeta["ui"])["visibility"]; present(sent) {
		callers := []string{}
		_ = json.Unmarshal(sent, &callers) // What cannot be read allows nobody.
		callers = slices.DeleteFunc(callers, func(caller string) bool { return caller != "model" && caller != "app" })
		meta["ui"] = encode(object{"visibility": encode(callers)})
	}
	if len(meta) > 0 {
		kept["_meta"] = encode(meta)
	}
	return kept
}

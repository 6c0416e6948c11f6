package store

import "encoding/json"

// eventDictionary is what most details have in common. It is part of the stored format, and so never changes.
// A detail from before it was used refers to none of it.
const eventDictionary = `{"part":"prompts","handshake":"initialize","availability":"serving","previous":"silent","recovered":true,` +
	`"summary":"tool added","summary":"tool removed","summary":"instructions changed","path":"annotations","outputSchema","required":[` +
	`"after":{"description":"","inputSchema":{"properties":{"type":"string"}},"type":"object"},"name":"` +
	`","breaks_callers":true,"affects_model":false,"path":"inputSchema.properties.` +
	`{"tool":"","path":"description","before":"","after":"…","breaks_callers":false,"affects_model":true,"summary":"description changed"}`

func packDetail(detail EventDetail) ([]byte, error) {
	text, err := json.Marshal(detail)
	if err != nil {
		return nil, err
	}
	return deflate(text, []byte(eventDictionary)), nil
}

// detailColumn scans what packDetail made.
type detailColumn struct{ into *EventDetail }

func (c detailColumn) Scan(value any) error {
	packed, _ := value.([]byte) // anything else is damage, as no bytes are
	text, err := inflate(packed, []byte(eventDictionary))
	if err != nil {
		return err
	}
	return json.Unmarshal(text, c.into)
}

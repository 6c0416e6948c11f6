package toolset

import "encoding/json"

// ChangeKind is the stable name of a kind of change. More kinds may be added.
type ChangeKind string

// The kinds of change.
const (
	ToolAdded           ChangeKind = "tool_added"
	ToolRemoved         ChangeKind = "tool_removed"
	ToolRenamed         ChangeKind = "tool_renamed"
	DescriptionChanged  ChangeKind = "description_changed"
	ParameterAdded      ChangeKind = "parameter_added"
	ParameterRemoved    ChangeKind = "parameter_removed"
	ParameterChanged    ChangeKind = "parameter_changed"
	OutputChanged       ChangeKind = "output_changed"
	AnnotationsChanged  ChangeKind = "annotations_changed"
	InstructionsChanged ChangeKind = "instructions_changed"
	OtherChanged        ChangeKind = "other_changed"
	// WhitespaceChanged is a description, title or instructions with the same words, spaced otherwise.
	WhitespaceChanged ChangeKind = "whitespace_changed"

	// HandshakeRemoved is a server that answered initialize and now refuses it.
	HandshakeRemoved ChangeKind = "handshake_removed"

	PromptAdded     ChangeKind = "prompt_added"
	PromptRemoved   ChangeKind = "prompt_removed"
	PromptChanged   ChangeKind = "prompt_changed"
	TemplateAdded   ChangeKind = "template_added"
	TemplateRemoved ChangeKind = "template_removed"
	TemplateChanged ChangeKind = "template_changed"
)

// Change is one difference between two lists. Tool, Path, Before and After hold the server's text.
type Change struct {
	Kind ChangeKind `json:"kind"`
	// Part is Prompts or Templates, and "" for a tool or the instructions.
	Part Part `json:"part,omitempty"`
	// Handshake is set if the change was seen under only one of two.
	Handshake Handshake `json:"handshake,omitempty"`
	// Tool is the name of the tool, prompt or template, the later one if it was renamed, or "" for the instructions or a handshake.
	Tool string `json:"tool"`
	// Path is a JSON path within the tool, such as inputSchema.properties.unit.enum, with local
	// references followed. It is "" for a whole tool, and "instructions" for those.
	Path string `json:"path"`
	// Before and After are the canonical JSON at Path, or nil where there is nothing. When a
	// parameter has become required or optional, they are the strings "required" and "optional".
	Before json.RawMessage `json:"before"`
	After  json.RawMessage `json:"after"`
	// Summary says what happened in a few words of our own, such as "enum narrowed".
	Summary string `json:"summary"`
	// BreaksCallers is set when a call that worked may now fail.
	BreaksCallers bool `json:"breaks_callers"`
	// MayBreak is set with BreaksCallers when it could not be decided whether any call does.
	MayBreak bool `json:"may_break,omitempty"`
	// AffectsModel is set when what the model is told or may do has changed.
	AffectsModel bool `json:"affects_model"`
}

// Subject returns what Tool is the name of: "tool", "prompt" or "resource template".
func (c Change) Subject() string { return c.Part.Noun() }

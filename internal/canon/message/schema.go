package message

import "github.com/mcplookout/lookout/internal/canon"

// The revisions that added or dropped a field.
const (
	march2025    = "2025-03-26"
	june2025     = "2025-06-18"
	november2025 = "2025-11-25"
	july2026     = "2026-07-28"
)

// shape is what a value must look like. The fields that it does not name are free.
type shape struct {
	kind   canon.Kind
	fields []field
	// each is the shape of an array's elements, or of all the values of an object.
	each  *shape
	oneOf []string
	// count asks for a whole number that is not negative.
	count bool
	// subschema is an object for which a major client also takes true and false.
	subschema bool
}

type field struct {
	key      string
	shape    *shape
	required bool
	span     Span
	// defect renames the field's faults, and tolerated makes them notes of that kind.
	defect, tolerated string
}

var (
	text    = shape{kind: canon.String}
	texts   = shape{kind: canon.Array, each: &text}
	flag    = shape{kind: canon.Bool}
	object  = shape{kind: canon.Object}
	objects = shape{kind: canon.Object, each: &object}

	icons = shape{kind: canon.Array, each: &shape{kind: canon.Object, fields: []field{
		{key: "src", shape: &text, required: true},
		{key: "mimeType", shape: &text},
		{key: "sizes", shape: &texts},
		{key: "theme", shape: &shape{kind: canon.String, oneOf: []string{"light", "dark"}}},
	}}}

	objectType = shape{kind: canon.String, oneOf: []string{"object"}}
	properties = shape{kind: canon.Object, each: &shape{kind: canon.Object, subschema: true}}

	tool = shape{kind: canon.Object, fields: []field{
		{key: "name", shape: &text, required: true},
		{key: "title", shape: &text, span: Span{since: june2025}},
		{key: "description", shape: &text},
		{key: "inputSchema", required: true, shape: &shape{kind: canon.Object, fields: []field{
			{key: "type", shape: &objectType, required: true, defect: "root_not_object"},
			{key: "properties", shape: &properties, span: Span{until: july2026}},
			{key: "required", shape: &texts, span: Span{until: july2026}},
			{key: "$schema", shape: &text, span: Span{since: november2025}, tolerated: deviation},
		}}},
		{key: "outputSchema", span: Span{since: june2025}, shape: &shape{kind: canon.Object, fields: []field{
			{key: "type", shape: &objectType, required: true, span: Span{until: july2026}, tolerated: outputNotObject},
			{key: "properties", shape: &properties, span: Span{until: july2026}},
			{key: "required", shape: &texts, span: Span{until: july2026}},
			{key: "$schema", shape: &text, span: Span{since: november2025}, tolerated: deviation},
		}}},
		{key: "annotations", span: Span{since: march2025}, shape: &shape{kind: canon.Object, fields: []field{
			{key: "title", shape: &text},
			{key: "readOnlyHint", shape: &flag},
			{key: "destructiveHint", shape: &flag},
			{key: "idempotentHint", shape: &flag},
			{key: "openWorldHint", shape: &flag},
		}}},
		{key: "icons", shape: &icons, span: Span{since: november2025}},
		{key: "execution", span: Span{since: november2025, until: july2026}, shape: &shape{kind: canon.Object, fields: []field{
			{key: "taskSupport", shape: &shape{kind: canon.String, oneOf: []string{"forbidden", "optional", "required"}}},
		}}},
		{key: "_meta", shape: &object, span: Span{since: june2025}},
	}}

	implementation = shape{kind: canon.Object, fields: []field{
		{key: "name", shape: &text, required: true},
		{key: "version", shape: &text, required: true},
		{key: "title", shape: &text, span: Span{since: june2025}},
		{key: "description", shape: &text, span: Span{since: november2025}},
		{key: "websiteUrl", shape: &text, span: Span{since: november2025}},
		{key: "icons", shape: &icons, span: Span{since: november2025}},
	}}

	listCapability = shape{kind: canon.Object, fields: []field{{key: "listChanged", shape: &flag}}}

	capabilities = shape{kind: canon.Object, fields: []field{
		{key: "tools", shape: &listCapability},
		{key: "prompts", shape: &listCapability},
		{key: "resources", shape: &shape{kind: canon.Object, fields: []field{{key: "listChanged", shape: &flag}, {key: "subscribe", shape: &flag}}}},
		{key: "logging", shape: &object},
		{key: "experimental", shape: &objects},
		{key: "completions", shape: &object, span: Span{since: march2025}},
		{key: "extensions", shape: &objects, span: Span{since: july2026}},
		{key: "tasks", span: Span{since: november2025, until: july2026}, shape: &shape{kind: canon.Object, fields: []field{
			{key: "list", shape: &object},
			{key: "cancel", shape: &object},
			{key: "requests", shape: &shape{kind: canon.Object, fields: []field{
				{key: "tools", shape: &shape{kind: canon.Object, fields: []field{{key: "call", shape: &object}}}},
			}}},
		}}},
	}}

	resultMeta = shape{kind: canon.Object, fields: []field{
		{key: "io.modelcontextprotocol/serverInfo", shape: &implementation, span: Span{since: july2026}, tolerated: deviation},
	}}

	initializeResult = shape{kind: canon.Object, fields: []field{
		{key: "capabilities", shape: &capabilities, required: true},
		{key: "protocolVersion", shape: &text, required: true},
		{key: "serverInfo", shape: &implementation, required: true},
		{key: "instructions", shape: &text},
		{key: "_meta", shape: &object},
	}}

	duration   = shape{kind: canon.Number, count: true}
	cacheScope = shape{kind: canon.String, oneOf: []string{"public", "private"}}

	discoverResult = shape{kind: canon.Object, fields: []field{
		{key: "capabilities", shape: &capabilities, required: true},
		{key: "supportedVersions", shape: &texts, required: true},
		{key: "resultType", shape: &text, required: true, tolerated: deviation},
		{key: "ttlMs", shape: &duration, required: true, tolerated: deviation},
		{key: "cacheScope", shape: &cacheScope, required: true, tolerated: deviation},
		{key: "instructions", shape: &text},
		{key: "_meta", shape: &resultMeta},
	}}

	// Whether a page has its tools, its cursor and its cache hints is seen as the pages are joined.
	page = shape{kind: canon.Object, fields: []field{
		{key: "resultType", shape: &text, span: Span{since: july2026}, tolerated: deviation},
		{key: "ttlMs", shape: &duration, span: Span{since: july2026}, tolerated: deviation},
		{key: "cacheScope", shape: &cacheScope, span: Span{since: july2026}, tolerated: deviation},
		{key: "_meta", shape: &resultMeta},
	}}
)

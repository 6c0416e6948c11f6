package compat

// Rule is one cause of refusals. A finding names those of its clients that refuse the case at hand.
type Rule struct {
	ID, Description, Fix string
	rows                 []row
}

// row is what some clients do, and how that is known.
type row struct {
	who    set
	effect Effect
	// source is ran, or else cites the docs, the code or a report.
	source string
}

// ran says that e2e/compat shows it in each of the row's clients.
const ran = "ran"

// Evidence is why a rule holds for one client.
type Evidence struct {
	Refusal
	// Source cites the docs, the code or a public report, if the client was not run.
	Source string
}

// Evidence has an entry for each client that the rule can name.
func (r Rule) Evidence() []Evidence { return r.evidenceOf(everyone) }

func (r Rule) evidenceOf(who set) (all []Evidence) {
	for _, row := range r.rows {
		for i, client := range clients {
			if row.who&who&(1<<i) == 0 {
				continue
			}
			evidence := Evidence{Refusal: Refusal{client.id, row.effect, row.source == ran}}
			if !evidence.Ran {
				evidence.Source = row.source
			}
			all = append(all, evidence)
		}
	}
	return all
}

// Rules returns every rule, those that lose most first. The caller must not change them.
func Rules() []Rule { return rules[:] }

type ruleID int

const (
	invalidHandshake ruleID = iota
	unknownRevision
	noInitialize
	undeclaredTools
	invalidResult
	emptyCursor
	invalidField
	nullField
	booleanSchema
	outputNotObject
	outputRef
	outputPattern
	outputSchema
	invalidSchema
	propertyName
	longName
	emptyName
	duplicateName
	headerAnnotation
	rootCombinator
	inputRef
	inputPattern
	arrayWithoutItems
)

const (
	claudeDocs = "Claude Code's MCP docs, \"Tools with invalid input schemas\""
	vsCodeFile = "VS Code's toolSchemaNormalizer.ts"
)

var rules = [...]Rule{
	invalidHandshake: {
		"invalid_handshake", "A field of the handshake is missing, null or of the wrong type.",
		"Give the field the type that the protocol's schema has for it. Write an empty object as {}, and leave out what is null.",
		[]row{{tested, NoConnection, ran}},
	},
	unknownRevision: {
		"unknown_revision", "The answer to initialize names a revision that the client does not know.",
		"Answer with the client's protocolVersion, or with a published one such as 2025-11-25.",
		[]row{{tested &^ codex, NoConnection, ran}},
	},
	noInitialize: {
		"no_initialize", "The server speaks only 2026-07-28.",
		"Answer initialize as well as server/discover.",
		[]row{{tested &^ speakModern, NoConnection, ran}},
	},
	undeclaredTools: {
		"undeclared_tools", "The server has tools, and does not declare the capability.",
		`Add "tools":{} to the capabilities.`,
		[]row{{ts2 | claude | gemini | openCode, ListLost, ran}},
	},
	invalidResult: {
		"invalid_result", "A field beside the tools, such as nextCursor or ttlMs, is missing, null or of the wrong type.",
		"Leave nextCursor out on the last page. Under 2026-07-28, send resultType, ttlMs and cacheScope.",
		[]row{{tested, ListLost, ran}},
	},
	emptyCursor: {
		"empty_cursor", "The last page has an empty nextCursor, and asking for that page fails or gives it again.",
		"Leave nextCursor out on the last page.",
		[]row{{codex | openCode, ListLost, ran}},
	},
	invalidField: {
		"invalid_field", "A field of a tool is missing or of the wrong type.",
		"Give the field the type that the protocol's schema has for it. Write an empty object as {}.",
		[]row{{tested &^ claude, ListLost, ran}, {claude, ToolDropped, ran}},
	},
	nullField: {
		"null_field", "An optional field of a tool is null.",
		"Leave the field out.",
		[]row{{onSDK1 | ts2, ListLost, ran}},
	},
	booleanSchema: {
		"boolean_schema", "A top-level property's schema is true or false.",
		"Write true as {}, and leave out a property that is false.",
		[]row{{onSDK1, ListLost, ran}},
	},
	outputNotObject: {
		"output_not_object", "The output schema's type is not object, which only 2026-07-28 allows.",
		`Wrap the output in an object, with "type":"object" at the top, or leave outputSchema out.`,
		[]row{{ts1 | ts2 | gemini, ListLost, ran}},
	},
	outputRef: {
		"output_ref", "A $ref in the output schema leads nowhere, or only to itself.",
		"Put the definition in this schema's own $defs, or write it in place.",
		[]row{{ts1 | openCode, ListLost, ran}},
	},
	outputPattern: {
		"output_pattern", "A pattern in the output schema does not compile in JavaScript.",
		`Write it so that new RegExp(pattern, "u") accepts it: no (?i), (?P<name>) or \Z, and no needless escapes.`,
		[]row{{ts1 | openCode, ListLost, ran}},
	},
	outputSchema: {
		"output_schema", "The output schema has a keyword that the Ajv validator cannot compile.",
		"Correct the keyword, or remove it.",
		[]row{{ts1 | openCode, ListLost, ran}},
	},
	invalidSchema: {
		"invalid_schema", "The input schema breaks the meta-schema of JSON Schema 2020-12, or for VS Code that of draft-07.",
		"Correct the keyword, or remove it.",
		[]row{
			{claude | codex, ToolDropped, ran},
			{vsCode, ToolDropped, "VS Code's mcpServer.ts"},
			{anthropicAPI, RequestRefused, claudeDocs},
		},
	},
	propertyName: {
		"property_name", "A top-level parameter's name is not 1 to 64 ASCII letters, digits, '_', '.' or '-'.",
		"Rename the parameter, and map it back in the server.",
		[]row{{claude, ToolDropped, ran}, {anthropicAPI, RequestRefused, claudeDocs + "; freee/freee-mcp#35"}},
	},
	longName: {
		"long_name", "A tool's name has over 120 characters, so no server name keeps mcp__SERVER__TOOL within 128.",
		"Shorten the name. Up to 64 characters leaves room for the server's.",
		[]row{{claude, ToolDropped, ran}},
	},
	emptyName: {
		"empty_name", "A tool's name is empty.",
		"Name the tool.",
		[]row{{gemini, ToolDropped, ran}},
	},
	duplicateName: {
		"duplicate_name", "Two tools have one name, or do once the client has replaced odd characters or shortened them.",
		"Give each tool a short name of its own, in ASCII letters, digits, '_' and '-'.",
		[]row{{claude | codex | gemini | openCode, NamesakeHidden, ran}},
	},
	headerAnnotation: {
		"header_annotation", "An x-mcp-header breaks the rules of 2026-07-28.",
		"Put it only on a string, integer or boolean property, with a header name of its own.",
		[]row{{speakModern, ToolDropped, ran}},
	},
	rootCombinator: {
		"root_combinator", "The input schema has oneOf, anyOf or allOf at the top. Some clients rewrite it first.",
		"List all parameters under properties, and check their combinations in the server.",
		[]row{{anthropicAPI, RequestRefused, "makenotion/notion-mcp-server#341"}, {openAIAPI, RequestRefused, "makenotion/notion-mcp-server#340"}},
	},
	inputRef: {
		"input_ref", "A local $ref in the input schema leads nowhere.",
		"Put the definition in this schema's own $defs, or write it in place.",
		[]row{{geminiAPI, RequestRefused, "google-gemini/gemini-cli#13326"}},
	},
	inputPattern: {
		"input_pattern", `A pattern in the input schema uses \p{…}, or is no regular expression at all.`,
		`Correct the pattern, with plain ranges in place of \p{…}, or check the value in the server.`,
		[]row{{openAIAPI, RequestRefused, "zed-industries/zed#60474; BerriAI/litellm#40485"}},
	},
	arrayWithoutItems: {
		"array_without_items", "An array in the input schema has no items.",
		`Add items. "items":{} allows any value.`,
		[]row{{vsCode, RequestRefused, vsCodeFile + "; microsoft/vscode#284536"}, {openAIAPI, RequestRefused, "spacelift-io/spacectl#402"}},
	},
}

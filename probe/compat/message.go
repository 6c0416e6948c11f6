package compat

import (
	"slices"
	"strings"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/canon/message"
	"github.com/mcplookout/lookout/probe/internal/wire"
)

// A client parses a message by its own types, whichever revision the server speaks.

// parsers gives who refuses a fault in a field that every client reads.
func parsers(f message.Fault, optional bool) set {
	switch {
	case optional && f.Value.Kind() == canon.Null:
		return onSDK1 | ts2 | claude
	case !f.Value.Present(), f.Kind == "wrong_value":
		return tested &^ goSDK
	}
	return tested &^ codex.when(codexCoerces(f))
}

// codexCoerces reports what its JSON library takes for an object: a fraction where no field is
// required, and an array of a capability's flags in their order.
func codexCoerces(f message.Fault) bool {
	flags := f.Value.Items()
	switch {
	case f.Want != canon.Object:
		return false
	case f.Value.Kind() == canon.Number:
		return !isInteger(f.Value) && f.Path != "serverInfo" && f.Path != "capabilities.experimental" && !strings.HasSuffix(f.Path, "]")
	case slices.ContainsFunc(flags, func(v canon.Value) bool { return v.Present() && v.Kind() != canon.Bool }):
		return false
	}
	return len(flags) == 1 && (f.Path == "capabilities.tools" || f.Path == "capabilities.prompts") || len(flags) == 2 && f.Path == "capabilities.resources"
}

func under(path string, fields ...string) bool {
	return slices.ContainsFunc(fields, func(field string) bool {
		rest, found := strings.CutPrefix(path, field)
		return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

func (s *scanner) handshakes(server Server) {
	initialize, discover := server.Legacy.Handshake, server.Modern.Handshake
	// A client that cannot read the answer to discover tries initialize.
	var fallBack set
	if discover.Exists() {
		s.readers = s.modern.when(server.List.OffersOnlyModern())
		message.Discover(discover, func(f message.Fault) {
			if !f.Tolerated {
				fallBack |= s.handshakeFault(f, "discover") & s.modern
			}
		})
	}
	if server.List.OffersOnlyModern() {
		s.readers = everyone
		s.add(noInitialize, everyone, at("initialize"), "is refused")
	}
	if s.readers = everyone&^s.modern | fallBack; initialize.Exists() {
		message.Initialize(initialize, func(f message.Fault) { s.handshakeFault(f, "initialize") })
		if named := initialize.Get("protocolVersion"); named.Kind() == canon.String && !slices.Contains(wire.LegacyRevisions(), named.Text()) {
			const draft = "2024-10-07" // the TypeScript SDKs still know it
			s.add(unknownRevision, python|goSDK|everyone.when(named.Text() != draft), at("initialize.protocolVersion"), "is no revision that has initialize")
		}
	}
	undeclared := func(result canon.Value) bool {
		return result.Get("capabilities").Kind() == canon.Object && !result.Get("capabilities").Get("tools").Exists()
	}
	s.readers = (everyone &^ s.modern).when(undeclared(initialize)) | s.modern.when(undeclared(discover))
	s.add(undeclaredTools, everyone.when(server.List.Len() > 0), at("capabilities.tools"), "is missing")
}

func (s *scanner) handshakeFault(f message.Fault, root string) set {
	who := parsers(f, f.Optional)
	switch {
	case under(f.Path, "_meta", "supportedVersions", "capabilities.extensions", "capabilities.tasks"):
		return 0 // clients differ by version, and none was seen to refuse
	case f.Path == "protocolVersion":
		who = tested
	case f.Value.Kind() == canon.Array && (under(f.Path, "capabilities.logging", "capabilities.completions") || strings.HasPrefix(f.Path, "capabilities.experimental.")):
		who &^= onSDK1
	case under(f.Path, "serverInfo.description"):
		who &^= python
	}
	who &^= python.when(pythonCoerces(f)) | goSDK.when(strings.HasPrefix(f.Path, "capabilities.experimental") && f.Path != "capabilities.experimental")
	s.add(invalidHandshake, who, at(canon.JoinPath(root, f.Path)), f.Message)
	return who
}

// pythonCoerces reports a value that Pydantic takes for a boolean, and a field that the Python SDK lacks.
func pythonCoerces(f message.Fault) bool {
	spelling := strings.ToLower(strings.Trim(f.Value.Raw(), `"`))
	return strings.HasSuffix(f.Path, "].theme") || f.Want == canon.Bool &&
		slices.Contains([]string{"0", "1", "f", "t", "n", "y", "no", "yes", "off", "on", "false", "true"}, spelling)
}

// pages judges the fields beside the tools. A fault that many pages have is one finding.
func (s *scanner) pages(server Server) {
	type fault struct{ path, problem string }
	var faults []fault
	refusers := map[fault]set{}
	var stuck set
	for i, replies := range [...]Replies{server.Modern, server.Legacy} {
		readers := [...]set{s.modern, everyone &^ s.modern}[i]
		stuck |= readers.when(replies.StuckOnEmptyCursor)
		for _, page := range replies.Pages {
			pageFaults(page, func(f message.Fault) {
				key := fault{f.Path, f.Message}
				if _, seen := refusers[key]; !seen {
					faults = append(faults, key)
				}
				refusers[key] |= readers & s.pageRefusers(f)
			})
		}
	}
	s.readers = everyone
	for _, f := range faults {
		s.add(invalidResult, refusers[f], at(f.path), f.problem)
	}
	s.add(emptyCursor, stuck, at("result.nextCursor"), "is empty, which clients take for a real cursor")
}

func pageFaults(page canon.Value, report func(message.Fault)) {
	if cursor := page.Get("nextCursor"); cursor.Exists() && cursor.Kind() != canon.String {
		report(message.Fault{Path: "result.nextCursor", Message: "is " + cursor.Kind().String() + ", not a string", Value: cursor})
	}
	for _, field := range [...]string{"resultType", "ttlMs", "cacheScope"} {
		if !page.Get(field).Exists() {
			report(message.Fault{Path: "result." + field, Message: "is missing"})
		}
	}
	if kind := page.Get("resultType"); kind.Kind() == canon.String && kind.Text() != "complete" {
		report(message.Fault{Path: "result.resultType", Message: `is not "complete"`, Value: kind})
	}
	message.Page(page, report)
}

func (s *scanner) pageRefusers(f message.Fault) set {
	switch field := strings.TrimPrefix(f.Path, "result."); {
	case field == "nextCursor":
		return parsers(f, true) &^ claude.when(!f.Value.Present())
	case field == "_meta":
		return parsers(f, true)
	case !under(field, "resultType", "ttlMs", "cacheScope"):
		return 0
	case !f.Value.Exists():
		return s.modern & ts2
	case !f.Value.Present(), field == "resultType" && f.Value.Kind() == canon.String, field == "ttlMs" && isInteger(f.Value):
		return s.modern &^ goSDK
	default:
		return s.modern&^goSDK | codex.when(field != "cacheScope" || f.Value.Raw() != `""`) | goSDK.when(field == "ttlMs" || f.Value.Kind() != canon.String)
	}
}

func isInteger(v canon.Value) bool {
	_, whole := v.Int()
	return whole
}

// fields applies the protocol's schema to a tool, and gives who drops the tool for it.
func (s *scanner) fields(entry canon.Value, path string) (dropped set) {
	faults := 0
	message.Tool(entry, "", func(f message.Fault) {
		if faults++; faults > maxFaultsOfSchema {
			return
		}
		rule, who := invalidField, parsers(f, f.Optional)&^s.ignorers(f)
		switch {
		case f.Optional && f.Value.Kind() == canon.Null:
			rule, who, f.Message = nullField, who&^claude, "is null"
		case f.Kind == "boolean_schema":
			rule, f.Message = booleanSchema, "is a boolean schema"
		case f.Path == "outputSchema.type":
			rule = outputNotObject
		}
		s.outputsUnread = s.outputsUnread || under(f.Path, "outputSchema") && who&ts1 != 0
		s.add(rule, who, at(canon.JoinPath(path, f.Path)), f.Message)
		dropped |= who & claude
	})
	return dropped
}

// ignorers gives the clients that do not read the field of a tool's fault.
func (s *scanner) ignorers(f message.Fault) set {
	schema, inner, _ := strings.Cut(f.Path, ".")
	switch {
	case under(f.Path, "execution"):
		return goSDK | codex | s.modern
	case schema != "inputSchema" && schema != "outputSchema":
		return python.when(pythonCoerces(f))
	}
	isOutput := schema == "outputSchema"
	who := goSDK | openCode.when(isOutput)
	switch {
	case inner == "":
		return who
	case inner == "$schema":
		return everyone &^ (s.modern&^goSDK | claude.when(isOutput))
	case inner == "type" && !isOutput:
		return who | python | codex
	case inner != "properties" && under(inner, "properties"):
		who |= ts2 | claude | onSDK1.when(f.Value.Kind() == canon.Array)
	}
	return who | python | codex | s.modern | claude.when(isOutput)
}

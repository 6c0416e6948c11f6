package report

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcplookout/lookout/internal/canon"
	"github.com/mcplookout/lookout/internal/limit"
	"github.com/mcplookout/lookout/internal/text"
	"github.com/mcplookout/lookout/probe/hygiene"
	"github.com/mcplookout/lookout/store"
	"github.com/mcplookout/lookout/toolset"
)

// ToolList is a page of the latest complete tool list, which can be older than the latest run.
type ToolList struct {
	ToolsSeenAt time.Time `json:"tools_seen_at" jsonschema:"When this list was last read in full."`
	ToolsTotal  int       `json:"tools_total"`
	// ToolsDigest names this very list, for approving it.
	ToolsDigest         string    `json:"tools_digest"`
	Instructions        string    `json:"untrusted_instructions,omitempty"`
	InstructionFindings []Finding `json:"instruction_findings,omitempty"`
	Tools               []Tool    `json:"tools"`
	AlsoShown           []Tool    `json:"also_shown,omitempty" jsonschema:"Prompts, templates, and the list under initialize."`
	NextCursor          *string   `json:"next_cursor"`
}

// Tool is one tool. Its schemas and annotations are there when it alone was asked for.
type Tool struct {
	// Position counts from 0, as the paths of findings do.
	Position     int             `json:"position"`
	Path         string          `json:"path,omitempty" jsonschema:"Give it as the tool to see this entry."`
	Name         string          `json:"untrusted_name"`
	Title        string          `json:"untrusted_title,omitempty"`
	Description  string          `json:"untrusted_description,omitempty"`
	Parameters   []string        `json:"untrusted_parameters,omitempty"`
	InputSchema  json.RawMessage `json:"untrusted_input_schema,omitempty"`
	OutputSchema json.RawMessage `json:"untrusted_output_schema,omitempty"`
	Annotations  json.RawMessage `json:"untrusted_annotations,omitempty"`
	Arguments    json.RawMessage `json:"untrusted_arguments,omitempty"`
	URITemplate  string          `json:"untrusted_uri_template,omitempty"`
	// The hints are the server's own claims.
	ReadOnlyHint    *bool     `json:"read_only_hint,omitempty"`
	DestructiveHint *bool     `json:"destructive_hint,omitempty"`
	Findings        []Finding `json:"hygiene_findings,omitempty"`
	Withheld        bool      `json:"withheld,omitempty" jsonschema:"Its text tripped the hygiene check and is not shown."`
	Truncated       bool      `json:"truncated,omitempty"`
}

// Place is what asks for this very entry.
func (t Tool) Place() string { return cmp.Or(t.Path, "#"+strconv.Itoa(t.Position)) }

// SavedList returns a stored tool list, unscreened.
func (v *Views) SavedList(ctx context.Context, digest string) (*toolset.List, error) {
	saved, err := v.store.Blobs.Within(ctx, digest, limit.LargeList)
	if errors.Is(err, store.ErrTooLarge) {
		if err = limit.Enlarge(ctx); err == nil {
			saved, err = v.store.Blobs.Get(ctx, digest)
		}
	}
	if err != nil {
		return nil, err
	}
	return toolset.Unmarshal(saved)
}

func (v *Views) addTools(ctx context.Context, report *Report, state store.State, q ReportQuery) error {
	if state.Tools.Digest == "" {
		if q.Tool != "" || q.Cursor != "" {
			return badArgument("no run has read this server's whole tool list, so there is no tool or page to ask for")
		}
		return nil
	}
	list, err := v.SavedList(ctx, state.Tools.Digest)
	if err != nil {
		return err
	}
	report.ToolList = &ToolList{ToolsSeenAt: state.Tools.SeenAt, ToolsTotal: list.Len(), ToolsDigest: state.Tools.Digest, Tools: []Tool{}}
	if state.Tools.RunID != state.RunID {
		report.say("The latest run did not read the tools; these are as of " + text.Moment(state.Tools.SeenAt) + ".")
	}
	if q.Tool != "" {
		return v.addOneTool(report, list, q.Tool)
	}
	entries := entriesOf(list)
	start, err := readCursor(q.Cursor, state.Tools.Digest, len(entries))
	if err != nil {
		return err
	}
	if start == 0 {
		s := v.screen()
		report.Instructions = s.text("instructions", list.Instructions(), v.either(maxProse/2, maxWhole))
		report.InstructionFindings = s.findings
		v.shrink(report, MaxJSON*3/5, &report.LeftOut, cut{"the end of the instructions", func() { report.Instructions = escaped(report.Instructions, maxBrief) }})
	}
	page := v.pageAfter(report)
	if q.PageBytes > 0 {
		page.spare, page.bounded = q.PageBytes, true
	}
	for i := start; i < len(entries); i++ {
		tool := briefTool(entries[i], v.audience == People, v.either(maxBrief, maxWhole))
		if !page.takes(tool) {
			report.NextCursor = new(cursorAt(i, state.Tools.Digest))
			break
		}
		if i < list.Len() {
			report.Tools = append(report.Tools, tool)
		} else {
			report.AlsoShown = append(report.AlsoShown, tool)
		}
	}
	return nil
}

// A cursor names its list, so that pages of two lists are never joined.
func cursorAt(position int, digest string) string {
	return fmt.Sprintf("%d-%.12s", position, strings.TrimPrefix(digest, "sha256:"))
}

func readCursor(cursor, digest string, length int) (int, error) {
	if cursor == "" {
		return 0, nil
	}
	number, _, _ := strings.Cut(cursor, "-")
	position, err := strconv.Atoi(number)
	if err != nil || position >= length || cursor != cursorAt(position, digest) {
		return 0, badArgument("the cursor is not a next_cursor of this report, or the tool list has changed since; start again without it")
	}
	return position, nil
}

// briefTool withholds all the wording of a flagged tool, since one message can be spread over its fields.
func briefTool(tool Shown, reveal bool, most int) Tool {
	const mostParameters, mostFindings = 16, 3
	found := hygiene.ScanEntry(tool.Part, tool.Tool)
	entry, _ := canon.Parse(tool.JSON)
	annotations := compared(tool, entry, "annotations")
	t := Tool{Position: tool.Position, Path: tool.Path, Name: oneLine(tool.Name, maxName), Findings: findingsOf(found),
		ReadOnlyHint: hint(annotations.Get("readOnlyHint")), DestructiveHint: hint(annotations.Get("destructiveHint"))}
	for i := range t.Findings {
		t.Findings[i].Tool = ""
	}
	if len(found) > 0 && !reveal {
		t.Withheld, t.Description, t.Findings = true, withheld(found), first(t.Findings, mostFindings)
		if found[0].Path == "name" {
			t.Name = withheld(found)
		}
		return t
	}
	t.Title, t.Description = oneLine(tool.Title, maxLabel), escaped(tool.Description, most)
	t.URITemplate = oneLine(compared(tool, entry, "uriTemplate").Text(), maxPath)
	parameters := compared(tool, entry, "inputSchema").Get("properties").Fields()
	for _, argument := range compared(tool, entry, "arguments").Items() {
		parameters = append(parameters, canon.Field{Key: argument.Get("name").Text()})
	}
	for _, parameter := range first(parameters, max(mostParameters, most/100)) {
		t.Parameters = append(t.Parameters, oneLine(parameter.Key, maxLabel/2+8))
	}
	t.Truncated = len(t.Parameters) < len(parameters) || strings.HasSuffix(t.Description, "…") && t.Description != tool.Description
	return t
}

// compared gives a field only if the entry's part has it, since hygiene has read no others.
func compared(of Shown, entry canon.Value, key string) canon.Value {
	if !slices.Contains(of.Part.Fields(), key) {
		return canon.Value{}
	}
	return entry.Get(key)
}

func hint(value canon.Value) *bool {
	if value.Kind() != canon.Bool {
		return nil
	}
	return new(value.True())
}

func (v *Views) addOneTool(report *Report, list *toolset.List, name string) error {
	entries, positions := entriesOf(list), findTool(list.Tools(), name)
	if i := slices.IndexFunc(entries, func(e Shown) bool { return e.Path == name }); i >= 0 {
		positions = []int{i}
	}
	if len(positions) == 0 {
		return badArgument(`the server has no tool named %q; give a name from its report, or a position such as "#0"`, oneLine(name, maxName))
	}
	if len(positions) > 1 {
		report.say(fmt.Sprintf(`%d tools have this name. This is the first; the next is "#%d".`, len(positions), positions[1]))
	}
	tool := entries[positions[0]]
	entry, _ := canon.Parse(tool.JSON)
	for most := maxWhole; ; most = min(most, MaxJSON) * 3 / 4 {
		t := briefTool(tool, true, most)
		t.Parameters, t.Findings = first(t.Parameters, most/100), first(t.Findings, 1+most/500)
		for field, into := range map[string]*json.RawMessage{"inputSchema": &t.InputSchema, "outputSchema": &t.OutputSchema, "annotations": &t.Annotations, "arguments": &t.Arguments} {
			var cut bool
			*into, cut = shownValue(compared(tool, entry, field), 0, most)
			t.Truncated = t.Truncated || cut
		}
		if report.Tools = []Tool{t}; v.audience == People || most < maxLabel || sizeOf(report) <= MaxJSON {
			return nil
		}
	}
}

// findTool prefers the exact name, then the name as a report shows it, then a position, then any letter case.
func findTool(tools []toolset.Tool, name string) (positions []int) {
	for _, matches := range []func(int, toolset.Tool) bool{
		// The position comes first, or a tool named "#1" would leave no way to ask for the second of two namesakes.
		func(i int, _ toolset.Tool) bool { return "#"+strconv.Itoa(i) == name },
		func(_ int, t toolset.Tool) bool { return t.Name == name },
		func(_ int, t toolset.Tool) bool { return oneLine(t.Name, maxName) == name },
		func(_ int, t toolset.Tool) bool { return strings.EqualFold(t.Name, strings.TrimSpace(name)) },
	} {
		for i, tool := range tools {
			if matches(i, tool) {
				positions = append(positions, i)
			}
		}
		if len(positions) > 0 {
			break
		}
	}
	return positions
}

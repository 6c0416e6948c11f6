package term

import (
	"slices"
	"strings"

	"github.com/mcplookout/lookout/access/packages"
	"github.com/mcplookout/lookout/internal/text"
)

// Package is the release that a run started.
type Package struct {
	packages.Package
	DependencyCount int `json:"dependency_count"`
	// InstallScripts names the packages of its tree that have one. None was run.
	InstallScripts []string `json:"install_scripts"`

	hint string
}

// NewPackage gives nil for nil.
func NewPackage(tree *packages.Tree) *Package {
	if tree == nil {
		return nil
	}
	return &Package{tree.Package, len(tree.Dependencies), append([]string{}, tree.InstallScripts()...), tree.Hint()}
}

func (p *Package) describe() string {
	if p == nil {
		return ""
	}
	description := p.Digest
	if p.DependencyCount == 1 {
		description += ", with 1 dependency"
	} else if p.DependencyCount > 0 {
		description += ", with " + text.Number(p.DependencyCount) + " dependencies"
	}
	if len(p.InstallScripts) > 0 {
		description += "; install scripts, not run: " + strings.Join(p.InstallScripts, ", ")
	}
	return description
}

// stderr prints the end of a server's standard error, each line marked as a quotation.
func (p *Printer) stderr(indent int, lines string) {
	for line := range strings.Lines(lines) {
		p.Hanging([]Span{pad(indent), Faint.Of("| ")}, Plain.Of(strings.TrimSuffix(line, "\n")))
	}
}

// notStarted says what a stdio server that gave no list wrote, and what a package may have lacked.
func (p *Printer) notStarted(run Run) {
	if run.Stderr != nil {
		p.Heading("The end of its standard error")
		p.stderr(2, *run.Stderr)
	}
	if run.Package != nil && run.ToolCount == nil && run.Server == nil {
		p.Gap()
		p.Line(0, Plain.Of(strings.TrimSpace("It ran in a sandbox, without a network or your files. "+run.Package.hint)+
			" If it needs a key, any value will often do: --env NAME=x. Its arguments go after --."))
	}
}

// releases says which releases a comparison is of, and which install scripts the second has gained.
func (p *Printer) releases(before, after *Package) {
	if before == nil || after == nil {
		return
	}
	p.Line(0, Faint.Of(before.Name+" "+before.Version+" → "+after.Name+" "+after.Version))
	for _, name := range after.InstallScripts {
		if !slices.Contains(before.InstallScripts, name) {
			p.Line(0, Plain.Of(name+" has gained an install script."))
		}
	}
	p.Gap()
}

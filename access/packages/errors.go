package packages

import (
	"errors"
	"fmt"

	"github.com/mcplookout/lookout/access/sandbox"
)

// Reason is why a package could not be read. None of them is a finding against the server.
type Reason string

// The reasons.
const (
	NotFound            Reason = "package_not_found"
	RegistryUnavailable Reason = "registry_unavailable"
	// Unsupported is a package that needs a build, or a git, URL or file dependency, or a command
	// with an option whose effect is not known.
	Unsupported Reason = "package_unsupported"
	// Redirected is a command that the project or the entry sends to another registry or a local copy.
	Redirected Reason = "package_redirected"
	// Overridden is a command that runs another package on this machine than it does elsewhere.
	Overridden     Reason = "package_overridden"
	DigestMismatch Reason = "digest_mismatch"
	NotInstalled   Reason = "package_not_installed"
	ToolMissing    Reason = "runtime_missing"
	NoSandbox      Reason = "no_sandbox"
)

// Error is a reason, and a sentence for people that is safe to print.
type Error struct {
	Reason  Reason
	Message string
}

func (e *Error) Error() string { return e.Message }

func failure(reason Reason, format string, args ...any) *Error {
	return &Error{reason, fmt.Sprintf(format, args...)}
}

// ReasonOf returns the reason for an error of this package or of the sandbox.
func ReasonOf(err error) Reason {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Reason
	}
	if _, ok := errors.AsType[*sandbox.Unavailable](err); ok {
		return NoSandbox
	}
	return NotInstalled
}

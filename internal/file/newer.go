package file

import (
	"errors"
	"fmt"
)

// NewerFormat returns the refusal of a subject, such as "the lock file", whose format is found where
// this release reads up to known. It is [errors.ErrUnsupported].
func NewerFormat(subject string, found, known int) error {
	return refusal(fmt.Sprintf("%s is from a newer version of Lookout (format %d, and this one reads up to %d); upgrade Lookout", subject, found, known))
}

// NewerKind is [NewerFormat] for a subject that this release does not know at all.
func NewerKind(subject string) error {
	return refusal(subject + " is from a newer version of Lookout; upgrade Lookout")
}

type refusal string

func (r refusal) Error() string { return string(r) }
func (refusal) Unwrap() error   { return errors.ErrUnsupported }

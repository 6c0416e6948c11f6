package contain

import (
	"errors"
	"io"
	"regexp"
	"testing"
)

func TestAPanicBecomesACountedErrorThatNamesItsPlace(t *testing.T) {
	before := Panics()
	if err := Func(func() error { return io.EOF })(); !errors.Is(err, io.EOF) || Panics() != before {
		t.Errorf("an ordinary error became %v", err)
	}
	var none []error
	err := Func(func() error { return none[before] })()
	if want := `^a bug in Lookout: panic: .*index out of range.*, at contain/contain_test.go:\d+ < `; err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
		t.Errorf("got %v", err)
	}
	if counted := Panics() - before; counted != 1 {
		t.Errorf("%d panics were counted", counted)
	}
}

package testbed

// Must returns the value of a step that no test expects to fail.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Check is Must for a step without a value.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

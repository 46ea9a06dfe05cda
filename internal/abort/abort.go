// Package abort carries an error out of code that has none to return, such as an iterator whose disk fails.
// It is a panic that crosses goroutines where they ask for that. Any other panic is left alone, with its stack.
package abort

// A signal carries an error up the stack as a panic. It is an error itself, in case a caller outside this module
// recovers it.
type signal struct{ error }

func (s signal) Unwrap() error { return s.error }

// If unwinds to the nearest [Catch], which then returns the error. With a nil error it does nothing.
func If(err error) {
	if err != nil {
		panic(signal{err})
	}
}

// Must returns a value if the error that came with it is nil, and otherwise aborts as [If] does.
func Must[T any](value T, err error) T {
	If(err)
	return value
}

// Catch returns the error of work, or the one with which it was aborted.
func Catch(work func() error) (err error) {
	defer func() {
		switch value := recover().(type) {
		case nil:
		case signal:
			err = value.error
		default:
			panic(value)
		}
	}()
	return work()
}

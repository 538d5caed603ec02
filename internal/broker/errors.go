package broker

import "errors"

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent marks an error that waiting cannot cure.
func Permanent(err error) error { return permanentError{err} }

// IsPermanent reports whether waiting cannot cure err.
func IsPermanent(err error) bool { return errors.As(err, new(permanentError)) }

// Package redact keeps secrets out of the errors that Redis gives.
package redact

import (
	"errors"
	"fmt"
	"strings"
)

// Arguments cuts from err the arguments that a server quotes when it doesn't know a command.
// If that is AUTH, one is the password. Any other error, and nil, is returned as it is.
func Arguments(err error) error {
	if text, _, quotes := strings.Cut(fmt.Sprint(err), ", with args beginning with"); quotes {
		return errors.New(text)
	}
	return err
}

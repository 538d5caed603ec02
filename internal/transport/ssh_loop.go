package transport

import (
	"crypto/rand"
	"fmt"
)

// loop is a remote sh that runs scripts one after another, since a login and
// sudo cost more than most commands here. Its random marker sets it apart from
// the noise of login scripts.
//
// sshd hands its command line to the login shell, and shells disagree on
// quoting. So that line is a fixed one which all of them read alike, and the
// scripts follow on the channel, each after the loop has said that it is ready.
type loop struct{ marker string }

// wake has a loop that has run a script say that it is ready again.
const wake = "\n"

func newLoop() loop { return loop{rand.Text()} }

// commandLine runs setup and then the loop. For tcsh and fish, it holds no
// newline, backslash or exclamation mark. It counts bytes because a raw terminal
// has no end of file, and checks the marker in case something that a login
// script left running consumed some.
func (l loop) commandLine(setup string) string {
	return fmt.Sprintf(`sh -c '%[1]swhile echo %[2]s:ready; read -r size; do set -- "$(head -c "$size")"; `+
		`case $1 in "#%[2]s"*) eval "$1";; *) exit;; esac; read -r size || exit; done'`, setup, l.marker)
}

func (l loop) ready() []byte { return []byte(l.marker + ":ready\n") }

// input is what has a ready loop run s.
func (l loop) input(s script) string {
	text := "#" + l.marker + "\n" + s.text
	return fmt.Sprintf("%d\n%s", len(text), text)
}

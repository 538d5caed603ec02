package rabbitmq

import (
	"bytes"
	"compress/gzip"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"strings"

	"terraform-provider-rabbitmq/internal/broker"
)

// MaxReply is the size of the largest document that a node may answer with.
const MaxReply = 64 << 20

//go:embed erlang
var erlang embed.FS

// program is a sequence of Erlang expressions, without the final full stop.
type program string

// compose joins files of erlang/, so that later ones can use what earlier ones bind.
func compose(files ...string) program {
	parts := make([]string, len(files))
	for i, file := range files {
		parts[i] = strings.TrimSuffix(readCode(file), ".")
	}
	return program(strings.Join(parts, ",\n"))
}

// module is the source of an Erlang module, without its name.
type module string

// composeModule joins files of erlang/ that hold declarations and functions.
func composeModule(files ...string) module {
	var source strings.Builder
	for _, file := range files {
		source.WriteString(readCode(file) + "\n")
	}
	return module(source.String())
}

// readCode returns a file of erlang/ without its comments and indentation.
func readCode(file string) string {
	source, err := erlang.ReadFile("erlang/" + file + ".erl")
	if err != nil {
		panic(err)
	}
	var code []string
	for line := range strings.Lines(string(source)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '%' {
			code = append(code, line)
		}
	}
	return strings.Join(code, "\n")
}

// composeJob makes the last file a job, which the files before it support.
func composeJob(files ...string) program {
	last := len(files) - 1
	return compose(append([]string{"lib/job"}, files[:last]...)...) + ",\nJob(fun() ->\n" + compose(files[last]) + "\nend)"
}

var prelude, reply = compose("lib/prelude"), compose("lib/reply")

// common holds the arguments that programs get beside their own.
type common struct {
	Node   broker.NodeName   `json:"node"`
	CLIDir string            `json:"cli_dir"`
	Env    map[string]string `json:"env"`
	// TestedSeries are the versions on which functions stand in for commands.
	TestedSeries []string `json:"tested_series"`
}

func testedSeries() []string {
	if os.Getenv("RABBITMQ_CLUSTER_USE_CLI") == "1" {
		return []string{}
	}
	return []string{"3.8.", "3.10.", "3.12.", "3.13.", "4.0.", "4.1.", "4.2.", "4.3."}
}

// bound is a program with its arguments.
type bound struct {
	arguments string
	program   program
}

// bind gives a program its arguments as data.
func bind[Args any](p program, node broker.NodeName, install Install, args Args) (bound, error) {
	shared := common{Node: node, CLIDir: install.CLIDir, Env: map[string]string{}, TestedSeries: testedSeries()}
	maps.Copy(shared.Env, install.Env)
	sharedJSON, sharedErr := json.Marshal(shared)
	ownJSON, ownErr := json.Marshal(args)
	decode := func(document []byte) string {
		return `rabbit_json:decode(base64:decode("` + base64.StdEncoding.EncodeToString(document) + `"))`
	}
	return bound{fmt.Sprintf("Args = maps:merge(%s, %s)", decode(sharedJSON), decode(ownJSON)), p}, errors.Join(sharedErr, ownErr)
}

// printing is the source that prints the program's reply.
func (b bound) printing() string {
	return fmt.Sprintf("%s,\n%s,\n%s.\n", b.arguments, prelude, strings.Replace(string(reply), "'PROGRAM'", string(b.program), 1))
}

// remote is the source that lib/remote.erl runs on another node, with Args bound.
func (p program) remote() string { return fmt.Sprintf("%s,\n%s.\n", prelude, p) }

// document is a node's reply.
type document[Result any] struct {
	Result *Result `json:"result"`
	Error  string  `json:"error"`
	// Permanent marks an error that trying again cannot cure.
	Permanent bool            `json:"permanent"`
	AnswersAs broker.NodeName `json:"answers_as"`
}

var (
	replyChunk = regexp.MustCompile(`reply:([A-Za-z0-9+/=]+)`)
	errNoReply = errors.New("the node did not reply")
)

// parseReply finds a reply in a carrier's output. The checksum tells a whole
// one from one that was cut short.
func parseReply[Result any](output []byte) (document[Result], error) {
	var parsed document[Result]
	var encoded bytes.Buffer
	for _, chunk := range replyChunk.FindAllSubmatch(output, -1) {
		encoded.Write(chunk[1])
	}
	if encoded.Len() == 0 {
		return parsed, errNoReply
	}
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, &encoded))
	if err != nil {
		return parsed, fmt.Errorf("the node's reply is damaged: %w", err)
	}
	text, err := io.ReadAll(io.LimitReader(unzipped, MaxReply+1))
	switch {
	case err != nil:
		return parsed, fmt.Errorf("the node's reply is damaged: %w", err)
	case len(text) > MaxReply:
		return parsed, broker.Permanent(fmt.Errorf("the node's reply is over the limit of %d MiB", MaxReply>>20))
	}
	if err := json.Unmarshal(text, &parsed); err != nil {
		return parsed, fmt.Errorf("the node's reply cannot be parsed: %w", err)
	}
	if parsed.Result == nil && parsed.Error == "" && parsed.AnswersAs == "" {
		return parsed, errors.New("the node's reply is empty")
	}
	return parsed, nil
}

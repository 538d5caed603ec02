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

	"terraform-provider-rabbitmq/internal/transport"
)

// MaxReply is the size of the largest document that a node may answer with.
const MaxReply = 64 << 20

//go:embed erlang
var erlang embed.FS

// program is a sequence of Erlang expressions, without the final full stop.
type program string

var erlangComment = regexp.MustCompile(`(?m)^\s*(%.*\n\s*)*`)

// compose joins files of erlang/, so that later ones can use what earlier ones bind.
func compose(files ...string) program {
	parts := make([]string, len(files))
	for i, file := range files {
		source, err := erlang.ReadFile("erlang/" + file + ".erl")
		if err != nil {
			panic(err)
		}
		parts[i] = strings.TrimSuffix(strings.TrimSpace(erlangComment.ReplaceAllString(string(source), "")), ".")
	}
	return program(strings.Join(parts, ",\n"))
}

// composeJob makes the last file a job, which the files before it support.
func composeJob(files ...string) program {
	last := len(files) - 1
	return compose(append([]string{"job"}, files[:last]...)...) + ",\nJob(fun() ->\n" + compose(files[last]) + "\nend)"
}

var prelude, reply = compose("prelude"), compose("reply")

// common holds the arguments that programs get beside their own.
type common struct {
	Node   NodeName          `json:"node"`
	CLIDir string            `json:"cli_dir"`
	Env    map[string]string `json:"env"`
	// TestedSeries are the versions on which functions stand in for commands.
	TestedSeries []string `json:"tested_series"`
}

func testedSeries() []string {
	if os.Getenv("RABBITMQ_CLUSTER_USE_CLI") == "1" {
		return []string{}
	}
	return []string{"3.8.", "3.10.", "3.12.", "3.13.", "4.1.", "4.2."}
}

// bind gives a program its arguments as data.
func bind[Args any](p program, node NodeName, install Install, args Args) (program, error) {
	shared := common{Node: node, CLIDir: install.CLIDir, Env: map[string]string{}, TestedSeries: testedSeries()}
	maps.Copy(shared.Env, install.Env)
	sharedJSON, sharedErr := json.Marshal(shared)
	ownJSON, ownErr := json.Marshal(args)
	decode := func(document []byte) string {
		return `rabbit_json:decode(base64:decode("` + base64.StdEncoding.EncodeToString(document) + `"))`
	}
	bound := fmt.Sprintf("Args = maps:merge(%s, %s),\n%s,\nProgram = fun() ->\n%s\nend", decode(sharedJSON), decode(ownJSON), prelude, p)
	return program(bound), errors.Join(sharedErr, ownErr)
}

// printing is the source that prints the bound program's reply.
func (p program) printing() string { return string(p + ",\n" + reply + ".\n") }

// returning is the source whose value is the bound program's own.
func (p program) returning() string { return string(p + ",\nProgram().\n") }

// document is a node's reply.
type document[Result any] struct {
	Result    *Result  `json:"result"`
	Error     string   `json:"error"`
	AnswersAs NodeName `json:"answers_as"`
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
		return parsed, transport.Permanent(fmt.Errorf("the node's reply is over the limit of %d MiB", MaxReply>>20))
	}
	if err := json.Unmarshal(text, &parsed); err != nil {
		return parsed, fmt.Errorf("the node's reply cannot be parsed: %w", err)
	}
	if parsed.Result == nil && parsed.Error == "" && parsed.AnswersAs == "" {
		return parsed, errors.New("the node's reply is empty")
	}
	return parsed, nil
}

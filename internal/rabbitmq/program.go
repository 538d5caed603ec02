package rabbitmq

import (
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"

	"terraform-provider-rabbitmq/internal/broker"
)

//go:embed erlang
var erlang embed.FS

// program is files of erlang/, of which later ones can use what earlier ones bind.
// They are read when it is sent, since Terraform starts the provider several times in a run.
type program struct {
	files []string
	// isJob runs the last file as a job.
	isJob bool
}

func compose(files ...string) program { return program{files: files} }

// composeJob makes the last file a job, which the files before it support.
func composeJob(files ...string) program { return program{append([]string{"lib/job"}, files...), true} }

// statements returns the expressions at the top level, with the prelude's first.
func (p program) statements() []string {
	last := len(p.files) - 1
	statements := readStatements("lib/prelude")
	for _, file := range p.files[:last] {
		statements = append(statements, readStatements(file)...)
	}
	if p.isJob {
		return append(statements, "Job(fun() ->\n"+readExpressions(p.files[last])+"\nend)")
	}
	return append(statements, readStatements(p.files[last])...)
}

// module is files of erlang/ that hold declarations and functions.
type module []string

// source lacks the module's name.
func (m module) source() string {
	var source strings.Builder
	for _, file := range m {
		source.WriteString(readExpressions(file) + ".\n")
	}
	return source.String()
}

// readStatements returns a file of erlang/ without its comments, its indentation and its final full
// stop. A line that follows a comma and is not indented begins a statement.
func readStatements(file string) (statements []string) {
	source, err := erlang.ReadFile("erlang/" + file + ".erl")
	if err != nil {
		panic(err)
	}
	var lines []string
	end := func(with string) {
		statements, lines = append(statements, strings.TrimSuffix(strings.Join(lines, "\n"), with)), nil
	}
	for line := range strings.Lines(string(source)) {
		code := strings.TrimSpace(line)
		if code == "" || code[0] == '%' {
			continue
		}
		if line[0] != ' ' && len(lines) > 0 && strings.HasSuffix(lines[len(lines)-1], ",") {
			end(",")
		}
		lines = append(lines, code)
	}
	end(".")
	return statements
}

func readExpressions(file string) string { return strings.Join(readStatements(file), ",\n") }

// around returns a file of erlang/ with code in the place of its atom 'PROGRAM'.
func around(file, code string) string {
	return strings.Replace(readExpressions(file), "'PROGRAM'", code, 1)
}

var stringEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// evaluated is the source that runs the program where Args is bound.
func (p program) evaluated() string {
	literals := p.statements()
	for i, statement := range literals {
		literals[i] = `"` + stringEscapes.Replace(statement) + `."`
	}
	return around("lib/evaluate", "["+strings.Join(literals, ",\n")+"]")
}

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
	return fmt.Sprintf("%s,\n%s.\n", b.arguments, around("lib/reply", b.program.evaluated()))
}

// remote is the source that lib/remote.erl runs on another node.
func (p program) remote() string { return p.evaluated() + ".\n" }

package rabbitmq

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"terraform-provider-rabbitmq/internal/lab"
)

// labReleases is in ascending order, and so are the versions of OTP that they come with.
var labReleases = []string{"3.8.19", "3.9.9", "3.10.8", "3.12.13", "3.13.7", "4.1.3", lab.DefaultVersion}

var composers = map[string]func(...string) program{"compose": compose, "composeJob": composeJob}

func TestAccErlangCompiles(t *testing.T) {
	for _, release := range []string{labReleases[0], lab.DefaultVersion} {
		t.Run(release, func(t *testing.T) {
			for _, problem := range packageErlang(t).compile(t, release).problems {
				t.Error(problem)
			}
		})
	}
}

// erlangCode holds the files of erlang/ by path, and the source of programs and modules by name.
type erlangCode struct {
	files, programs, modules map[string]string
	// statements are what a node parses one at a time.
	statements map[string]bool
}

// inOnePiece is a program as the compiler can check it, without lib/evaluate.erl.
func inOnePiece(p program) string {
	return "Args = erlang:get(args),\n" + around("lib/reply", strings.Join(p.statements(), ",\n")) + ".\n"
}

const asItIsSent = "whole"

// packageErlang makes every program that the package's source composes.
func packageErlang(t *testing.T) erlangCode {
	t.Helper()
	whole, err := bind(haltProgram, "rabbit@a", Install{}, struct{}{})
	mustSucceed(t, err)
	code := erlangCode{
		files: map[string]string{}, programs: map[string]string{asItIsSent: whole.printing()},
		modules: map[string]string{"mover": moverModule.source()}, statements: map[string]bool{},
	}
	mustSucceed(t, fs.WalkDir(erlang, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := erlang.ReadFile(path)
		code.files[path] = string(text)
		return err
	}))

	paths, err := filepath.Glob("*.go")
	mustSucceed(t, err)
	positions := token.NewFileSet()
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(positions, path, nil, 0)
		mustSucceed(t, err)
		ast.Inspect(file, func(node ast.Node) bool {
			if node, ok := node.(*ast.CallExpr); ok {
				if name, ok := node.Fun.(*ast.Ident); ok && composers[name.Name] != nil {
					position, p := positions.Position(node.Pos()), composers[name.Name](stringLiterals(t, positions, node.Args)...)
					code.programs[fmt.Sprintf("%s-%d-%d", path, position.Line, position.Column)] = inOnePiece(p)
					for _, statement := range p.statements() {
						code.statements[statement] = true
					}
				}
			}
			return true
		})
	}
	return code
}

func stringLiterals(t *testing.T, positions *token.FileSet, expressions []ast.Expr) []string {
	t.Helper()
	var values []string
	for _, expression := range expressions {
		literal, ok := expression.(*ast.BasicLit)
		if !ok {
			t.Fatalf("%s: a program can be checked only if literals name its files", positions.Position(expression.Pos()))
		}
		value, err := strconv.Unquote(literal.Value)
		mustSucceed(t, err)
		values = append(values, value)
	}
	return values
}

// remark is something said about a line of a file.
type remark struct {
	file string
	line int
	text string
}

func (r remark) String() string { return fmt.Sprintf("%s:%d: %s", r.file, r.line, r.text) }

func sortedRemarks(set map[remark]bool) []remark {
	return slices.SortedFunc(maps.Keys(set), func(a, b remark) int { return strings.Compare(a.String(), b.String()) })
}

// compilation has the text of each call as module:function/arity, with ? for a computed part.
type compilation struct{ problems, calls []remark }

// compile compiles what a node would be sent, with the OTP of a release.
func (c erlangCode) compile(t *testing.T, release string) compilation {
	t.Helper()
	tree := fstest.MapFS{}
	for path, text := range c.files {
		tree[path] = &fstest.MapFile{Data: []byte(text)}
	}
	for name, source := range c.programs {
		tree["sent/"+name] = &fstest.MapFile{Data: []byte(source)}
	}
	for i, statement := range slices.Sorted(maps.Keys(c.statements)) {
		tree["statements/"+strconv.Itoa(i)] = &fstest.MapFile{Data: []byte(statement + ".\n")}
	}
	for name, m := range c.modules {
		tree["modules/"+name] = &fstest.MapFile{Data: []byte(m)}
	}
	dir := t.TempDir()
	mustSucceed(t, os.CopyFS(dir, tree))

	problems, calls := map[remark]bool{}, map[remark]bool{}
	includers, unusedIn := map[string]int{}, map[remark]map[string]bool{}
	for _, line := range runEscript(t, release, dir, "compile.escript") {
		fields := strings.Split(line, "\t")
		if len(fields) != 5 {
			t.Fatalf("compile.escript printed %q", line)
		}
		number, err := strconv.Atoi(fields[3])
		mustSucceed(t, err)
		name, r := fields[0], remark{fields[2], number, fields[4]}
		switch fields[1] {
		case "includes":
			includers[r.file]++
		case "call":
			calls[r] = true
		case "unused":
			if unusedIn[r] == nil {
				unusedIn[r] = map[string]bool{}
			}
			unusedIn[r][name] = true
		default:
			problems[r] = true
		}
	}
	// A file that does not parse stops the script before it looks at any program.
	if len(includers) == 0 && len(problems) > 0 {
		return compilation{problems: sortedRemarks(problems)}
	}

	// A library's binding needs only one program that uses it.
	for r, names := range unusedIn {
		if len(names) == includers[r.file] {
			problems[r] = true
		}
	}
	for path := range c.files {
		if includers[path] == 0 {
			problems[remark{path, 1, "no program sends this file as it is written"}] = true
		}
	}
	return compilation{sortedRemarks(problems), sortedRemarks(calls)}
}

func releaseLib(t *testing.T, release string) string {
	t.Helper()
	if os.Getenv("TF_ACC") != "1" {
		t.Skip("needs RabbitMQ releases: set TF_ACC=1")
	}
	return filepath.Join(lab.Tool(t, "rabbitmq-server", release), "..", "lib")
}

// runEscript runs a script of testdata/ on a release's OTP, and returns the lines that it prints.
func runEscript(t *testing.T, release, dir, script string, args ...string) []string {
	t.Helper()
	bin := filepath.Join(releaseLib(t, release), "erlang", "bin")
	script, err := filepath.Abs(filepath.Join("testdata", script))
	mustSucceed(t, err)
	// The test cache notices only the files that this process opens.
	_, err = os.Stat(script)
	mustSucceed(t, err)
	escript := exec.CommandContext(t.Context(), filepath.Join(bin, "escript"), append([]string{script}, args...)...)
	escript.Dir = dir
	escript.Env = append(os.Environ(), "PATH="+bin+":"+os.Getenv("PATH"), "ERL_LIBS=", "ERL_FLAGS=+S 1 +sbwt none +sbwtdcpu none +sbwtdio none")
	out, err := escript.CombinedOutput()
	if err != nil {
		t.Fatalf("%s on %s: %v\n%s", script, release, err, out)
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == '\n' })
}

func mustSucceed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

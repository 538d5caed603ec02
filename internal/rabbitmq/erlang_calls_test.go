package rabbitmq

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

var rewrite = flag.Bool("rewrite", false, "rewrite "+gapsFile+", keeping the reasons of the rows that stay")

const (
	gapsFile   = "testdata/gaps.txt"
	gapsHeader = `# The calls that some release lacks, and those with a computed part (?), which cannot be looked up.
# A row is: file, function, on how many lines, the releases that lack it | why that is safe.
# Rewrite it with this command, then give each new row its reason:
#   TF_ACC=1 go test ./internal/rabbitmq -run TestAccErlangCalls -rewrite
`
)

// TestAccErlangCalls looks up every function that a program names, in each
// release and in the OTP that comes with it.
func TestAccErlangCalls(t *testing.T) {
	calls := packageErlang(t).compile(t, lab.DefaultVersion).calls
	if len(calls) == 0 {
		t.Fatal("the programs do not parse: see TestAccErlangCompiles")
	}
	gaps, problems := findGaps(t, calls)

	table, err := os.ReadFile(gapsFile)
	mustSucceed(t, err)
	reasons := parseReasons(string(table))
	if *rewrite {
		rewritten := formatGaps(gaps, reasons)
		mustSucceed(t, os.WriteFile(gapsFile, []byte(rewritten), 0o644))
		reasons = parseReasons(rewritten)
	}
	for _, problem := range append(problems, compareGaps(gaps, reasons)...) {
		t.Error(problem)
	}
}

// findGaps returns the calls behind each row of the table, and as problems
// those that no release has.
func findGaps(t *testing.T, calls []remark) (gaps map[string][]remark, problems []remark) {
	t.Helper()
	var functions []string
	for _, call := range calls {
		if !strings.Contains(call.text, "?") && !slices.Contains(functions, call.text) {
			functions = append(functions, call.text)
		}
	}
	lacking := map[string][]string{}
	for _, release := range labReleases {
		plugins := filepath.Join(releaseLib(t, release), "rabbitmq", "plugins")
		for _, function := range runEscript(t, release, t.TempDir(), "missing.escript", append([]string{plugins}, functions...)...) {
			if !slices.Contains(functions, function) {
				t.Fatalf("missing.escript printed %q", function)
			}
			lacking[function] = append(lacking[function], release)
		}
	}

	inFile := map[remark][]remark{}
	for _, call := range calls {
		if len(lacking[call.text]) == len(labReleases) {
			problems = append(problems, remark{call.file, call.line, "no release has " + call.text})
		} else if len(lacking[call.text]) > 0 || !slices.Contains(functions, call.text) {
			key := remark{file: call.file, text: call.text}
			inFile[key] = append(inFile[key], call)
		}
	}
	gaps = map[string][]remark{}
	for key, sites := range inFile {
		fields := []string{strings.TrimPrefix(key.file, "erlang/"), key.text, fmt.Sprintf("x%d", len(sites))}
		gaps[strings.Join(append(fields, lacking[key.text]...), " ")] = sites
	}
	return gaps, problems
}

// parseReasons returns the table's reasons by row.
func parseReasons(table string) map[string]string {
	reasons := map[string]string{}
	for line := range strings.Lines(table) {
		if row, reason, _ := strings.Cut(line, "|"); strings.TrimSpace(row) != "" && row[0] != '#' {
			reasons[strings.Join(strings.Fields(row), " ")] = strings.TrimSpace(reason)
		}
	}
	return reasons
}

func formatGaps(gaps map[string][]remark, reasons map[string]string) string {
	var table strings.Builder
	table.WriteString(gapsHeader)
	var file string
	for _, row := range slices.Sorted(maps.Keys(gaps)) {
		if file != gaps[row][0].file {
			file = gaps[row][0].file
			table.WriteString("\n")
		}
		table.WriteString(strings.TrimSpace(row+" | "+reasons[row]) + "\n")
	}
	return table.String()
}

func compareGaps(gaps map[string][]remark, reasons map[string]string) []remark {
	problems := map[remark]bool{}
	for row, sites := range gaps {
		if reasons[row] == "" {
			for _, site := range sites {
				problems[remark{site.file, site.line, fmt.Sprintf("%s gives no reason for %q", gapsFile, row)}] = true
			}
		}
	}
	for row := range reasons {
		if gaps[row] == nil {
			problems[remark{gapsFile, 1, fmt.Sprintf("%q is no longer true", row)}] = true
		}
	}
	return sortedRemarks(problems)
}

package rabbitmq

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"terraform-provider-rabbitmq/internal/lab"
)

// A planted fault is an expression at the end of a real file, and part of what must be said about its line.
type planted struct{ file, expression, want string }

const plantedOperation, plantedLibrary = "operations/join", "lib/job"

func TestAccErlangFaultsAreFoundAtTheirLines(t *testing.T) {
	// Each group is planted together. One kind of fault can stop the compiler before it finds another.
	groups := map[string][]planted{
		"bindings": {
			{plantedOperation, "Arg(Unbound)", "'Unbound' is unbound"},
			{plantedOperation, "Spare = 1", "'Spare' is unused"},
			{plantedOperation, "Arg(fun(Known) -> Known end)", "'Known' shadowed"},
			{plantedOperation, "Describe = 1", "'Describe' is already bound"},
			{plantedLibrary, "Arg(AlsoUnbound)", "'AlsoUnbound' is unbound"},
			{plantedLibrary, "AlsoSpare = 1", "'AlsoSpare' is unused"},
		},
		"syntax":      {{plantedOperation, "Arg(a b)", "syntax error"}},
		"missing end": {{plantedLibrary, "begin ok", "syntax error"}},
	}
	for name, faults := range groups {
		for _, release := range []string{labReleases[0], lab.DefaultVersion} {
			t.Run(name+"/"+release, func(t *testing.T) {
				code, want := plant(t, faults)
				expectRemarks(t, code.compile(t, release).problems, want)
			})
		}
	}

	t.Run("file that no program uses", func(t *testing.T) {
		code, _ := plant(t, nil)
		code.files["erlang/lib/spare.erl"] = "Arg(nothing_sends_this).\n"
		expectRemarks(t, code.compile(t, lab.DefaultVersion).problems, []remark{{"erlang/lib/spare.erl", 1, "no program"}})
	})

	t.Run("statement that is cut in two", func(t *testing.T) {
		code, _ := plant(t, nil)
		code.statements["Half = fun() -> first"] = true
		expectRemarks(t, code.compile(t, lab.DefaultVersion).problems, []remark{{"program.go", 0, "Half = fun() -> first"}})
	})

	t.Run("module", func(t *testing.T) {
		// The last file, so that the faults end both texts.
		const path, faults = "erlang/mover/take_over.erl", "spare() -> rabbit_misc:version(1).\n"
		code := packageErlang(t)
		clear(code.programs)
		code.files[path] += faults
		code.modules["mover"] += faults
		line := strings.Count(code.files[path], "\n")
		compiled := code.compile(t, lab.DefaultVersion)
		expectRemarks(t, compiled.problems, []remark{{path, line, "spare/0 is unused"}})
		expectRemarks(t, compiled.calls, []remark{{path, line, "rabbit_misc:version/1"}})
	})

	t.Run("calls", func(t *testing.T) {
		code, want := plant(t, []planted{
			{plantedOperation, "rabbit_misc:version(1)", "no release has rabbit_misc:version/1"},
			{plantedOperation, "Arg(fun ra:members/9)", "no release has ra:members/9"},
			{plantedOperation, "rpc:call(node(), rabbit_misc, versionn, [], 1)", "no release has rabbit_misc:versionn/0"},
			{plantedOperation, "rpc:multicall([node()], rabbit, stop, [a, b], 1)", "no release has rabbit:stop/2"},
			{plantedOperation, "On(node(), rabit, start, [])", "no release has rabit:start/0"},
			{plantedOperation, "Has(rabbit, start, 7)", "no release has rabbit:start/7"},
			{plantedOperation, "Command(node(), [], {rabbit, starrt, []})", "no release has rabbit:starrt/0"},
			{plantedOperation, "Choice = case node() of a -> {rabbit, stop, []}; _ -> {rabbit, sotp, []} end, Command(node(), [], Choice)", "no release has rabbit:sotp/0"},
			{plantedLibrary, "mnesia:transactoin(a)", "no release has mnesia:transactoin/1"},
			{plantedOperation, "khepri:start()", "khepri:start/0 x1 3.8.19 3.9.9 3.10.8 3.12.13\""},
			{plantedOperation, "(Arg(module)):planted()", "?:planted/0"},
			{plantedOperation, "On(node(), rabbit, planted, Arg(list))", "rabbit:planted/?"},
		})
		gaps, problems := findGaps(t, code.compile(t, lab.DefaultVersion).calls)
		problems = append(problems, compareGaps(gaps, parseReasons("lib/job.erl a:b/0 x1 3.8.19 | It was so once.\n"))...)
		expectRemarks(t, problems, append(want, remark{gapsFile, 1, "a:b/0 x1 3.8.19\" is no longer true"}))
	})
}

// plant returns one program with the faults in it, and the remarks that they deserve.
func plant(t *testing.T, faults []planted) (erlangCode, []remark) {
	t.Helper()
	code := packageErlang(t)
	maps.DeleteFunc(code.programs, func(name, source string) bool { return name != asItIsSent && source != inOnePiece(joinProgram) })
	clear(code.modules)
	var want []remark
	for _, file := range []string{plantedOperation, plantedLibrary} {
		path := "erlang/" + file + ".erl"
		text, sent := strings.TrimSuffix(code.files[path], ".\n"), readExpressions(file)
		for _, fault := range faults {
			if fault.file == file {
				// The blank line and the comment are not sent, so the lines of the two texts differ.
				text += ",\n\n%% A fault follows.\n" + fault.expression
				sent += ",\n" + fault.expression
				want = append(want, remark{path, strings.Count(text, "\n") + 1, fault.want})
			}
		}
		code.files[path] = text + ".\n"
		for name, source := range code.programs {
			code.programs[name] = strings.Replace(source, readExpressions(file), sent, 1)
		}
	}
	return code, want
}

func expectRemarks(t *testing.T, got, want []remark) {
	t.Helper()
	for _, w := range want {
		if !slices.ContainsFunc(got, func(g remark) bool { return g.file == w.file && g.line == w.line && strings.Contains(g.text, w.text) }) {
			t.Errorf("nothing like %v in %v", w, got)
		}
	}
}

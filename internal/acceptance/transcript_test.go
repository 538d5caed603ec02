package acceptance

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"terraform-provider-rabbitmq/internal/lab"
)

var (
	// Waits and these depend on timing, or on which cookie a machine happens to have.
	unmodelled = regexp.MustCompile(`^(wait|have \d+ replica|put the stream|set the cookie|recover from \S+ \(metadata: false)`)
	through    = regexp.MustCompile(` through \S+| \(metadata.*`)
	moves      = regexp.MustCompile(`^(add|remove) \d+ replicas? .*`)
)

func outline(steps []string) []string {
	var kept []string
	for _, step := range steps {
		if !unmodelled.MatchString(step) {
			kept = append(kept, moves.ReplaceAllString(through.ReplaceAllString(step, ""), "move replicas"))
		}
	}
	return slices.Compact(kept)
}

// modelSteps returns the steps of the planner's transcript with the given name.
func (s *story) modelSteps(name, store string) []string {
	s.Helper()
	paths, _ := filepath.Glob("../converge/testdata/*.txt")
	for _, path := range paths {
		content, _ := os.ReadFile(path)
		if _, transcript, found := strings.Cut(string(content), " name="+name+" "); found {
			transcript, _, _ = strings.Cut(transcript, "\n\n")
			if _, own, differs := strings.Cut(transcript, "== "+store); differs {
				transcript, _, _ = strings.Cut(own, "\n==")
			}
			var steps []string
			for _, match := range regexp.MustCompile(`(?m)^> (.*)`).FindAllStringSubmatch(transcript, -1) {
				steps = append(steps, match[1])
			}
			return steps
		}
	}
	s.Fatalf("no transcript is named %s", name)
	return nil
}

// convergeAsModelled is converge, and requires the steps that the planner's model led to.
func (s *story) convergeAsModelled(name string, spec lab.Spec, operations ...string) lab.Output {
	s.Helper()
	before := len(s.steps())
	output := s.converge(operations...)
	var ran []string
	for _, step := range s.steps()[before:] {
		_, text, _ := strings.Cut(step, " ")
		ran = append(ran, text)
	}
	store := map[string]string{khepri: "khepri", mnesia: "mnesia"}[spec.Version]
	if got, want := outline(ran), outline(s.modelSteps(name, store)); !slices.Equal(got, want) {
		s.Errorf("real nodes took the steps\n%q\nand the model\n%q", got, want)
	}
	return output
}

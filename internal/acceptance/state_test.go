package acceptance

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// resourcesIn returns each resource of a state file, with its private state.
func resourcesIn(t *testing.T, dir string) any {
	t.Helper()
	var state struct {
		Resources []struct {
			Type      string
			Instances []struct {
				Attributes map[string]any
				Private    []byte
			}
		}
	}
	if err := json.Unmarshal(must(os.ReadFile(filepath.Join(dir, "terraform.tfstate"))), &state); err != nil || len(state.Resources) == 0 {
		t.Fatalf("%d resources in %s: %v", len(state.Resources), dir, err)
	}
	return state.Resources
}

// isAdded reports whether an attribute is newer than the first release, and has the value that changes nothing.
func isAdded(name string, value any) bool {
	neutral, added := map[string]any{
		"retire": nil, "volume_id": nil, "zone": nil, "placement": "keep", "hold_feature_flags": nil, "moved_aside": map[string]any{},
	}[name]
	return added && reflect.DeepEqual(value, neutral)
}

// The nodes are long gone, so a refresh has only the state to go by.
func TestStateOfEarlierReleasesOpens(t *testing.T) {
	for _, release := range must(os.ReadDir("testdata/state")) {
		t.Run(release.Name(), func(t *testing.T) {
			s, dir := newStory(t), filepath.Join("testdata/state", release.Name())
			if err := os.CopyFS(s.Dir, os.DirFS(dir)); err != nil {
				t.Fatal(err)
			}
			s.writeFile("provider.tf", `provider "rabbitmq" { docker = { host = "unix://${abspath(path.root)}/no.sock" } }`)
			s.quiet("Node cannot be reached")
			s.Apply("-refresh-only")
			if diff := cmp.Diff(resourcesIn(t, dir), resourcesIn(t, s.Dir), cmpopts.IgnoreMapEntries(isAdded)); diff != "" {
				t.Errorf("-released +refreshed:\n%s", diff)
			}
		})
	}
}

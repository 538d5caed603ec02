package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"terraform-provider-rabbitmq/internal/lab"
)

func TestDataSourcesAgreeOnBothRoutes(t *testing.T) { onKhepriFirst(t, dataSources) }

func dataSources(t *testing.T, spec lab.Spec) {
	spec.Plugins, spec.Config = []string{"rabbitmq_management"}, "collect_statistics_interval = 500\n"
	s, nodes := formed(t, spec, "a", "b", "c")
	a, c := nodes[0], nodes[2]
	config := func(health string) {
		s.Write(s.clusterHCL(nodes) + fmt.Sprintf(`
provider "rabbitmq" {
  management = { endpoints = ["http://%s", "http://%s"], username = "guest", password = "guest" }
}
data "rabbitmq_cluster_status" "nodes" { nodes = local.nodes }
data "rabbitmq_cluster_status" "api" {}
data "rabbitmq_cluster_health" "api" {}
data "rabbitmq_cluster_health" "nodes" {
  nodes = local.nodes
  %s
}`, c.Address(15672), a.Address(15672), health))
	}
	// agree returns the attributes once the API's statistics have caught up.
	agree := func(source string, keys ...string) map[string]any {
		t.Helper()
		var direct, api map[string]any
		var diff string
		defer func() {
			if diff != "" {
				t.Logf("-nodes +api:\n%s", diff)
			}
		}()
		s.eventually("the routes agree", func() bool {
			s.Apply("-refresh-only")
			s.State("data.rabbitmq_cluster_"+source+".nodes", &direct)
			s.State("data.rabbitmq_cluster_"+source+".api", &api)
			diff = ""
			for _, key := range keys {
				diff += cmp.Diff(map[string]any{key: direct[key]}, map[string]any{key: api[key]})
			}
			return diff == ""
		})
		return direct
	}
	statusKeys := strings.Fields("id disk_nodes ram_nodes running_nodes partitions alarms maintenance_status metadata_store listeners feature_flags cpu_cores under_replicated_queues replicas leaders")
	healthKeys := strings.Fields("healthy members running_nodes critical_nodes alarms problems")

	s.scene("a healthy cluster")
	config("wait_for_running_nodes = 3")
	status := agree("status", statusKeys...)
	s.expectStatus(status, a)
	equal(t, "the queues that lack replicas", asJSON(status["under_replicated_queues"]), "[]")
	equal(t, "healthy", agree("health", healthKeys...)["healthy"], any(true))

	s.scene("a stopped application and an alarm")
	c.Eval("rabbit:stop()")
	a.Eval("vm_memory_monitor:set_vm_memory_high_watermark(0.0001)")
	s.eventually("the alarm is raised", func() bool { return a.Eval("length(rabbit:alarms())") == "1" })
	config("")
	status = agree("status", statusKeys...)
	s.expectStatus(status, a)
	equal(t, "the number of queues that lack replicas", len(status["under_replicated_queues"].([]any)), 2)
	health := agree("health", healthKeys...)
	equal(t, "the problems", asJSON(health["problems"]), `["rabbit@c is not running.","rabbit@a has an alarm: resource_limit memory."]`)
	equal(t, "the nodes that answer a ping", asJSON(health["responding_nodes"]), asJSON(namesOf(nodes)))
	equal(t, "the critical nodes", asJSON(health["critical_nodes"]), asJSON(namesOf(nodes[:2])))
	config("wait_for_running_nodes = 3\n  timeout = \"2s\"")
	s.refused("Too few nodes are running", "2 of 3")
}

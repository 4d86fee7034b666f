package ciconfig

import (
	"cmp"
	"strings"
)

// actionScript returns the command that a well-known GitHub action runs with the given inputs, or "".
func actionScript(name string, with variables) string {
	var words []string
	switch name {
	case "golangci/golangci-lint-action":
		if with["install-only"] == "true" {
			return ""
		}
		words = []string{"golangci-lint run", with["args"]}
		if with["only-new-issues"] == "true" {
			words = append(words, "|| true") // The base need not be free of issues.
		}
	case "dominikh/staticcheck-action":
		words = []string{"staticcheck ./..."}
	case "astral-sh/ruff-action", "chartboost/ruff-action":
		words = []string{"ruff", cmp.Or(with["args"], "check"), with["src"]}
	case "psf/black":
		words = []string{"black", cmp.Or(with["options"], "--check --diff"), cmp.Or(with["src"], ".")}
	case "jakebailey/pyright-action":
		words = []string{"pyright", with["extra-args"]}
	case "pre-commit/action":
		words = []string{"pre-commit run", cmp.Or(with["extra_args"], "--all-files")}
	case "actions-rs/cargo":
		words = []string{"cargo", with["command"], with["args"]}
	case "actions-rs/clippy-check", "auguwu/clippy-action":
		words = []string{"cargo clippy", with["args"]}
	case "actions-rust-lang/rustfmt":
		words = []string{"cargo fmt --all --check"}
	case "gradle/gradle-build-action":
		words = []string{"./gradlew", with["arguments"]}
	case "nick-fields/retry", "nick-invision/retry":
		return with["command"]
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

var reportAction = lazyRegexp(`report|result|summary|upload|publish|setup|install|annotat|commit|title|comment|` +
	`green|codeql|review|label|stale|scorecard`)

// isReportAction reports whether the name of an action or a workflow says that it runs no check that a gate could.
func isReportAction(name string) bool { return reportAction().MatchString(name) }

// actionContainer returns the service that a well-known GitHub action starts with the given inputs.
func actionContainer(name string, with variables) (container, bool) {
	c := container{image: "postgres", port: cmp.Or(with["port"], with["redis-port"])}
	switch name {
	case "supercharge/redis-github-action", "shogo82148/actions-setup-redis":
		c.image, c.env = "redis", variables{"REDIS_PASSWORD": with["redis-password"]}
	case "ikalnytskyi/action-setup-postgres":
		c.env = variables{"POSTGRES_USER": with["username"], "POSTGRES_DB": with["database"]}
	case "harmon758/postgresql-action":
		c.env = variables{"POSTGRES_USER": with["postgresql user"], "POSTGRES_DB": with["postgresql db"]}
	case "ankane/setup-postgres":
		c.env = variables{"POSTGRES_USER": with["user"], "POSTGRES_DB": with["database"]}
	case "shogo82148/actions-setup-mysql", "ankane/setup-mysql":
		c.image = "mysql"
	case "supercharge/mongodb-github-action", "ankane/setup-mongodb":
		c.image = "mongo"
	default:
		return c, false
	}
	return c, true
}

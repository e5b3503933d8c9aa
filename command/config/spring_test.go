package config_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/rxhystrix/hystrix/command/config"
)

const size = "hystrix.threadpool.K.coreSize: "

func TestPlaceholders(t *testing.T) {
	t.Setenv("POOL_SIZE", "12")
	t.Setenv("APP_POOLSIZE", "12")
	t.Setenv("APP_POOL_LIMIT", "12")
	for _, text := range []string{
		"${POOL_SIZE}",
		"${POOL_SIZE:1}",
		"${UNSET:12}",
		"${UNSET:${ALSO_UNSET:${POOL_SIZE}}}",
		"${pool.size}\npool.size: 1",
		"${app.pool-size}",
		"${app.pool-limit}",
		"${my.size}\nmy.size: ${other}\nother: 12",
		"${my.big-size}\nmy.bigSize: 12",
		"${one}${UNSET:}2\none: 1",
		"${HYSTRIX_THREADPOOL_K_CORESIZE:12}",
	} {
		assert.Equal(t, "12", poolSize(t, properties, size+text), text)
		assert.Equal(t, "12", poolSize(t, yml, size+text), text)
	}
	for text, want := range map[string]string{
		"${UNSET}":                 "needs ${UNSET}, which neither the environment nor the file has",
		"${a}\na: ${b}\nb: ${a}\n": "in a circle",
		"${POOL_SIZE":              "has a ${ with no }",
	} {
		assert.Contains(t, refusal(t, yml, size+text), want)
	}
}

func TestProfileExpressions(t *testing.T) {
	for expression, on := range map[string]bool{
		"prod": true, "dev": false, "dev, prod": true, "!dev": true, "!prod": false, "eu-west": true, "default": false,
		"prod & eu-west": true, "prod & dev": false, "(dev | prod) & !us": true, "true": false,
	} {
		want := map[bool]string{true: "2", false: "1"}[on]
		profiles := config.Profiles("prod", "eu-west")
		for _, name := range []string{"spring.profiles", "spring.config.activate.on-profile"} {
			assert.Equal(t, want, poolSize(t, yml, fmt.Sprintf("%s1\n---\n%s: %q\n%[1]s2", size, name, expression), profiles), expression)
			assert.Equal(t, want, poolSize(t, properties, fmt.Sprintf("%s1\n#---\n%s=%s\n%[1]s2", size, name, expression), profiles), expression)
		}
	}
	assert.Contains(t, refusal(t, yml, "spring.profiles: a &"), "line 1: spring.profiles must be profiles' names")
	assert.Regexp(t, "line 1: .* with no placeholder", refusal(t, yml, "spring.profiles: ${STAGE:default}"))
}

func TestWhichProfilesAreActive(t *testing.T) {
	const documents = "\n---\nspring.profiles: default\n" + size + "1" +
		"\n---\nspring: {profiles: [dev, test]}\n" + size + "2" +
		"\n---\nspring.config.activate.onProfile: prod\n" + size + "3" +
		"\n---\nspring.profiles: never\nhystrix.misspelt: ${UNSET}"
	for head, want := range map[string]string{
		"":                                      "1",
		"spring.profiles.active: test":          "2",
		"spring.profiles.active: [other, prod]": "3",
		"spring.profiles.active: ${STAGE:prod}": "3",
		"spring.profiles.active: other":         "",
		"spring.profiles.include: dev":          "2",
		"spring.profiles.default: dev":          "2",
		"spring.profiles.active[0]: prod\nspring.profiles.active[1]: other": "3",
		"spring.profiles: {active: live, group: {live: [live, prod]}}":      "3",
	} {
		assert.Equal(t, want, poolSize(t, yml, head+documents), head)
	}
	assert.Contains(t, refusal(t, yml, "spring.profiles.active: ${STAGE}"+documents), "needs ${STAGE}")

	t.Setenv("SPRING_PROFILES_ACTIVE", "other,prod")
	assert.Equal(t, "3", poolSize(t, yml, "spring.profiles.active: ${STAGE}"+documents))
	assert.Equal(t, "2", poolSize(t, yml, documents, config.Profiles("dev")))
	assert.Equal(t, "1", poolSize(t, yml, documents, config.Profiles()))
}

func TestADocumentForKubernetes(t *testing.T) {
	const text = size + "1\n---\n" + size + "2\nspring.config.activate.on-cloud-platform: "
	assert.Equal(t, "1", poolSize(t, yml, text+"kubernetes"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
	assert.Equal(t, "2", poolSize(t, yml, text+"kubernetes"))
	assert.Contains(t, refusal(t, yml, text+"heroku"), "can only be kubernetes")
}

// part is a later document that has a condition, and gives pool K a size.
func part(condition string, n int) string { return fmt.Sprintf("\n---\n%s\n%s%d", condition, size, n) }

func old(profiles string, n int) string { return part("spring.profiles: "+profiles, n) }

func on(profiles string, n int) string {
	return part("spring.config.activate.on-profile: "+profiles, n)
}

func TestDocumentsRankAsInTheirVersionOfBoot(t *testing.T) {
	const active = "spring.profiles.active: prod,eu"
	for why, text := range map[string]string{
		"a profile beats a later plain document":       active + old("prod", 3) + part("", 2),
		"the last profile wins":                        active + old("eu", 3) + old("prod", 2),
		"then the later document":                      active + old("eu", 2) + old("eu", 3) + old("prod", 1),
		"a list ranks by its last active profile":      active + old("[eu, prod, us]", 3) + old("prod", 2),
		"a profile that is named twice keeps its rank": active + ",prod" + old("eu", 3) + old("prod", 2),
		"the default profile is one too":               "a: 1" + old("default", 3) + part("", 2),
		"an expression beats a plain document":         active + old("'!us'", 3) + part("", 2),
		"and loses to a name":                          active + old("prod", 3) + old("prod & eu", 2),
		"of two expressions the earlier wins":          active + old("'!us'", 3) + old("prod & eu", 2),
		"an active profile beats an included one":      active + "\nspring.profiles.include: db" + old("prod", 3) + old("db", 2),
		"an included one beats the one that includes":  active + old("db", 3) + old("eu\nspring.profiles.include: db", 2),
		"but not the next active one":                  active + old("eu", 3) + old("prod\nspring.profiles.include: db", 1) + old("db", 2),
		"includes go on, and may form a circle":        active + old("eu\nspring.profiles.include: a", 1) + old("b\nspring.profiles.include: eu", 3) + old("a\nspring.profiles.include: b", 2),
		"a document that is off includes nothing":      active + old("eu", 3) + old("us\nspring.profiles.include: db,${UNSET}", 1) + old("db", 2),
		"the first document to activate decides":       active + part("spring.profiles.active: us", 1) + old("eu", 3) + old("us", 2),
		"the default profile may activate another":     "a: 1" + old("eu", 3) + old("default\nspring.profiles.active: eu", 2),

		"since 2.4 the later document wins":   active + on("eu", 2) + on("prod", 3),
		"even a plain one":                    active + on("eu", 2) + part("", 3),
		"also where the old name is mixed in": active + old("eu", 2) + old("prod", 3) + on("us", 1),
		"or groups, which came with 2.4":      active + "\nspring.profiles.group.a: b" + old("eu", 2) + old("prod", 3),
		"the last document to activate":       "spring.profiles.active[0]: us" + part("spring.profiles.active[0]: eu", 1) + on("eu", 3) + on("us", 2),
		"includes add up":                     "spring.profiles.include: a" + part("spring.profiles.include: b", 1) + on("a & b", 3),
	} {
		assert.Equal(t, "3", poolSize(t, yml, text), why)
	}
	assert.Equal(t, "3", poolSize(t, yml, old("'!us'", 3)+old("eu", 2), config.Profiles("eu")), "with no plain document, an expression is on top")
	assert.Equal(t, "3", poolSize(t, properties, "spring.profiles=eu\n"+size+"2\n#---\n"+size+"3", config.Profiles("eu")), "#--- came with 2.4")
}

func TestTheEnvironmentHasASayInProfiles(t *testing.T) {
	for _, c := range []struct{ variable, value, text string }{
		{"SPRING_PROFILES_INCLUDE", "eu", on("eu", 3) + on("default", 2)},
		{"SPRING_PROFILES_INCLUDE", "eu", "spring.profiles: {active: prod, include: db}" + on("eu & prod & db", 3)},
		{"SPRING_PROFILES_INCLUDE", "eu", "spring.profiles.include: db" + old("eu", 3) + old("db", 2)},
		{"SPRING_PROFILES_INCLUDE", "eu", "spring.profiles.active: prod" + old("prod", 3) + old("eu", 2)},
		{"SPRING_PROFILES_DEFAULT", "eu", "spring.profiles.default: us" + on("eu", 3) + on("us, default", 2)},
		{"SPRING_PROFILES_GROUP_PROD", "eu", "spring.profiles: {active: prod, group.prod: us}" + on("eu", 3) + on("us", 2)},
		{"SPRING_PROFILES_ACTIVE_0", "eu", on("eu", 3)},
		{"spring_profiles_active", "eu", on("eu", 3)},
		{"spring.profiles.active", "us, eu", on("eu", 3)},
		{"SPRING_PROFILES_ACTIVE", "", "spring.profiles.active: eu" + on("default", 3) + on("eu", 2)},
		{"SPRING_PROFILES_ACTIVE", "", "spring.profiles.active: eu" + old("eu", 3)},
		{"SPRING_MAIN_CLOUDPLATFORM", "kubernetes", part("spring.config.activate.on-cloud-platform: kubernetes", 3)},
		{"KUBERNETES_SERVICE_HOST", "127.0.0.1", "spring.main.cloud-platform: none\n" + size + "3" + part("spring.config.activate.on-cloud-platform: kubernetes", 2)},
		{"KUBERNETES_SERVICE_HOST", "127.0.0.1", "spring.config.activate.on-cloud-platform: kubernetes\nspring.profiles.active: eu" + on("eu", 3)},
	} {
		t.Run(c.variable, func(t *testing.T) {
			t.Setenv(c.variable, c.value)
			assert.Equal(t, "3", poolSize(t, yml, c.text), c.text)
		})
	}
}

func TestWhichDashesStartADocument(t *testing.T) {
	for separator, starts := range map[string]bool{
		"#---": true, "!---": true, "#--- \t": true, "\n#---\n": true, "# a\n\n#---": true, "! a\n#---": true, "#---\n#---": true,
		"# a\n#---\n# b": false, "# a\n#---": false, "  # a\n#---": false, "! a\n!---": false, "# a\n#---\n#---": false,
		"#---\n# b": false, "#---\n\n! b": false, " #---": false, "#----": false, "# ---": false, "a=\\\n#---": false,
	} {
		text := "spring.config.activate.on-profile=test\n" + separator + "\n" + size + "3"
		assert.Equal(t, starts, poolSize(t, properties, text) == "3", "%q", separator)
	}
}

func TestPlaceholdersFindWhatSpringFinds(t *testing.T) {
	t.Setenv("STAGE", "prod")
	t.Setenv("lower_case", "3")
	for _, text := range []string{
		"${t.${env}:5}\nenv: prod\nt.prod: 3",
		"${t.${STAGE}}\nt.prod: 3",
		"${t.${UNSET:prod}:5}\nt.prod: 3",
		"${t.${UNSET:dev}:${t.${STAGE}}}\nt.prod: 3",
		"${${name}}\nname: t\nt: 3",
		"${lower.case:5}",
		"${SIZE:3}\nsize: 5",
		"${size}\nsize: ${SIZE:3}",
		"${my.bigSize:3}\nmy.big-size: 5",
		"${my.bigSize}\nmy.big-size: 3",
		"${big-size}\nbig-size: 3\nbigSize: 5",
	} {
		assert.Equal(t, "3", poolSize(t, properties, size+text), text)
		assert.Equal(t, "3", poolSize(t, yml, size+text), text)
	}
	for _, text := range []string{
		"${big-size}\nbig-size: 5\n---\nbigSize: 3",
		"${t.host:443}\nt: {'host:443': 3}",
		"${t[a.B]:5}\nt: {'[a.B]': 3}",
		"${t[404]:5}\nt: {404: 3}",
		"${unset[0]:3}",
	} {
		assert.Equal(t, "3", poolSize(t, yml, size+text), text)
	}
	assert.Equal(t, "3", poolSize(t, yml, size+"${t.${spring.profiles.active}:5}\nt.eu: 3\nspring.profiles.active: us", config.Profiles("eu")))
	for _, name := range []string{"t", "t[0]", "t[1].size"} {
		assert.Regexp(t, "line 1: .* the list on line 2", refusal(t, yml, size+"${"+name+":5}\nt: [3, {size: 3}]"))
	}
}

func TestOctalNumbersAreRefused(t *testing.T) {
	for _, text := range []string{"0500", "+0500", "0_500", "010", "!!int '0500'", "${a}\na: 0500", "${t.${a}:1}\na: 010"} {
		assert.Regexp(t, `line 1: .*leading zero`, refusal(t, yml, size+text), text)
	}
	for text, want := range map[string]string{"'0500'": "500", "!!str 0500": "500", "${UNSET:0500}": "500", "0800": "800", "007": "7", "1\nmode: 0644": "1"} {
		assert.Equal(t, want, poolSize(t, yml, size+text), text)
	}
	assert.Equal(t, "500", poolSize(t, properties, size+"0500"))
}

func TestATimeMayHaveAUnit(t *testing.T) {
	for _, file := range []string{properties, yml} {
		assert.Equal(t, settings{"command.K" + timeout: "3000"}, given(load(t, file, "hystrix.command.K"+timeout+": 3s"), "K"))
	}
}

func TestErrorsOfSyntaxHaveTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"spring.application.name: @artifactId@":       "line 1: @artifactId@ is for Maven to fill in",
		"a: 1\nb:\n  - @project.version@ # why\nc: 2": "line 3: @project.version@ is for Maven to fill in",
		"a: `b`":              "line 1: found character that cannot start any token",
		"a: b: c\nd: 1":       "line 1: mapping values are not allowed",
		"a: 'b\nc: 1\nd: 2":   "line 1: found unexpected end of stream",
		"a: 1\nb: *c\nd: 2":   "line 2: unknown anchor 'c'",
		"a: 1\nb: \x01\nd: 2": "line 2: control characters",
		"a: 1\n---\nb:\n  c:\n    d: 1\n   e: 2\nf: 3\n": "line 6: did not find expected key",
		lines(50_000, "a%d: %d") + "b: `":                "line 50001: found character",
	} {
		assert.Contains(t, refusal(t, yml, text), "app.yml: "+want)
	}
}

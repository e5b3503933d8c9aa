package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/rxhystrix/hystrix/breaker"
	"github.com/rxhystrix/hystrix/command"
	"github.com/rxhystrix/hystrix/command/config"
)

func TestKeysKeepTheirSpelling(t *testing.T) {
	escape := strings.NewReplacer(":", `\:`, " ", `\ `, "#", `\#`)
	for _, key := range []string{
		"GetUser", "get-user", "get_user", "api.example.com:443", "UserClient#get(Long)", "UserClient#all(String[])",
		"Users#find(Map<String, Long>)", "[::1]:8080", "GET /users/{id}", "orders.fallback", "Größe", "用户", "8080", "Default", "no",
	} {
		for _, file := range [][2]string{
			{properties, "hystrix.threadpool." + escape.Replace(key) + ".coreSize:12"},
			{properties, "hystrix.threadpool." + escape.Replace(key) + ".coreSize=12"},
			{properties, "hystrix.threadpool." + key + ".coreSize = 12"},
			{properties, "hystrix.threadpool[" + key + "].core-size=12"},
			{yml, fmt.Sprintf("hystrix:\n  threadpool:\n    %q:\n      core-size: 12", key)},
			{yml, fmt.Sprintf("hystrix:\n  threadpool:\n    %q:\n      coreSize: 12", "["+key+"]")},
		} {
			reg := load(t, file[0], file[1])
			assert.Equal(t, settings{"threadpool." + key + ".coreSize": "12"}, given(reg, key, "getuser", "GETUSER"), file[1])
		}
	}
}

func TestPropertiesOfJavaOnlyPartsAreIgnored(t *testing.T) {
	assert.Empty(t, given(load(t, properties, `
hystrix.plugin.HystrixConcurrencyStrategy.implementation=com.example.Strategy
hystrix.stream.maxConcurrentConnections=20
hystrix.stream.queue.enabled=${UNSET}
hystrix.config.stream.maxConcurrentConnections=20
hystrix.dashboard.proxy-stream-allow-list=*
hystrix.metrics.enabled=true
hystrix.metrics.polling-interval-ms=2000
hystrix.share-security-context=true
hystrix.timer.threadpool.default.coreSize=4
feign.hystrix.enabled=true
management.endpoint.hystrix.stream.enabled=true
hystrix-demo.command.K.fallback.enabled=false
threadpool.K.coreSize=1`), "K"))
}

func TestMistakesInNamesAreNeverIgnored(t *testing.T) {
	for name, nearest := range map[string]string{
		"hystrix.command.K.circuit-breaker.force-opn":                  "command.K.circuitBreaker.forceOpen",
		"hystrix.comand.K.fallback.enabled":                            "command.K.fallback.enabled",
		"hystirx.command.K.fallback.enabled":                           "command.K.fallback.enabled",
		"histrix.threadpool.K.coreSize":                                "threadpool.K.coreSize",
		"hystrix.command.circuitBreaker.requestVolumeThreshold":        "command.default.circuitBreaker.requestVolumeThreshold",
		"hystrix.metrics.rollingStats.numBuckets":                      "command.default.metrics.rollingStats.numBuckets",
		"hystrix.command.default.execution.circuitBreaker.enabled":     "command.default.circuitBreaker.enabled",
		"hystrix.command.a.b.execution.isolation.fallback.enabled":     "command.a.b.fallback.enabled",
		"hystrix.command.default.GetUser.fallback.enabled":             "command.default.fallback.enabled",
		"hystrix.threadpool.edfault.coreSize":                          "threadpool.default.coreSize",
		"HYSTRIX_THREADPOOL_K_CORESIZE":                                "",
		"hystrix.timeout.enabled":                                      "command.default.execution.timeout.enabled",
		"hystrix.timeoutInMiliseconds":                                 "command.default" + timeout,
		"hystrix.circuitBreaker.sleepWindow":                           "command.default.circuitBreaker.sleepWindowInMilliseconds",
		"hystrix.pool.K.coreSiz":                                       "threadpool.K.coreSize",
		"hystrix.commands.K.retries":                                   "",
		"hystrix.dashboard.command.default.circuitBreaker.forceClosed": "",
	} {
		for _, file := range []string{properties, yml} {
			got := refusal(t, file, name+": 1")
			assert.Contains(t, got, fmt.Sprintf("%s: line 1: unknown property %q", file, name))
			assert.Contains(t, got, `did you mean "hystrix.`+nearest)
		}
	}
}

func TestBracketsVouchForAKeyThatLooksLikeASlip(t *testing.T) {
	for _, key := range []string{"default.svc.cluster.local:80", "job.execution", "defaults"} {
		assert.Contains(t, refusal(t, properties, "hystrix.threadpool."+key+".coreSize=2"), "write it in brackets")
		reg := load(t, properties, "hystrix.threadpool.["+key+"].coreSize=2")
		assert.Equal(t, settings{"threadpool." + key + ".coreSize": "2"}, given(reg, key, "K"))
	}
}

func TestIgnorePassesOverAProgramsOwnNames(t *testing.T) {
	assert.Equal(t, "2", poolSize(t, properties, "hystrix.myApp.colour=red\nhystrix.threadpool.K.coreSize=2", config.Ignore("hystrix.my-app")))

	t.Setenv("HYSTRIX_COMMAND_TIMEOUT", "5")
	require.Error(t, config.LoadEnv(command.NewRegistry()))
	require.NoError(t, config.LoadEnv(command.NewRegistry(), config.Ignore("HYSTRIX_COMMAND_TIMEOUT")))
	assert.Panics(t, func() { config.Ignore("") })
}

func TestVariablesFindTheirKeys(t *testing.T) {
	for variable, key := range map[string]string{
		"HYSTRIX_THREADPOOL_GETUSER_CORESIZE":             "GetUser",
		"HYSTRIX_THREAD_POOL_GET_USER_CORE_SIZE":          "GetUser",
		"hystrix_threadpool_GetUser_coreSize":             "get-user",
		"HYSTRIX_THREADPOOL_API_EXAMPLE_COM_443_CORESIZE": "api.example.com:443",
		"HYSTRIX_THREADPOOL_USERCLIENT_GET_LONG_CORESIZE": "UserClient#get(Long)",
		"hystrix.threadpool.oTHER.coreSize":               "oTHER",
	} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, `"12"`)
			before, after := command.NewRegistry(), command.NewRegistry()
			define(before, key)
			require.NoError(t, config.LoadEnv(before))
			require.NoError(t, config.LoadEnv(after))
			for _, reg := range []*command.Registry{before, after} {
				assert.Equal(t, settings{"threadpool." + key + ".coreSize": "12"}, given(reg, key, "Other"))
			}
		})
	}
}

func TestAVariableAppliesToTheNextCallAndCanBeTakenBack(t *testing.T) {
	reg := command.NewRegistry()
	user := define(reg, "GetUser")
	t.Setenv("HYSTRIX_COMMAND_GET_USER_CIRCUIT_BREAKER_FORCE_OPEN", "True")
	require.NoError(t, config.LoadEnv(reg))
	_, err := user.Execute(t.Context(), 1)
	assert.ErrorIs(t, err, breaker.ErrOpen)

	require.NoError(t, config.LoadEnv(reg, config.Ignore("HYSTRIX_COMMAND")))
	_, err = user.Execute(t.Context(), 1)
	assert.NoError(t, err)
}

func TestTheEnvironmentBeatsAnEarlierFileButNotWithADefault(t *testing.T) {
	text := "hystrix.threadpool.A.coreSize=1\nhystrix.threadpool.B.coreSize=2"
	reg := load(t, properties, text)
	t.Setenv("HYSTRIX_THREADPOOL_A_CORESIZE", "3")
	t.Setenv("HYSTRIX_THREADPOOL_DEFAULT_CORESIZE", "4")
	require.NoError(t, config.LoadEnv(reg))
	require.NoError(t, config.Load(reg, properties, strings.NewReader(text)))
	assert.Equal(t, settings{"threadpool.A.coreSize": "3", "threadpool.B.coreSize": "2", "threadpool.C.coreSize": "4"}, given(reg, "A", "B", "C"))
}

func TestUnrelatedVariablesAreIgnored(t *testing.T) {
	for _, name := range []string{"HYSTRIX", "HYSTRIX_SCENARIOS", "HYSTRIX_TIMEOUT", "HYSTRIX_DASHBOARD_PORT_80_TCP", "FEIGN_HYSTRIX_ENABLED", "HYSTRIX_TIMER_THREADPOOL_DEFAULT_CORESIZE"} {
		t.Setenv(name, "x")
	}
	reg := command.NewRegistry()
	require.NoError(t, config.LoadEnv(reg))
	assert.Empty(t, given(reg, "K"))
}

func TestMistakesInVariablesChangeNothing(t *testing.T) {
	for variable, want := range map[string]string{
		"HYSTRIX_COMMAND_GET_USER_CIRCUITBREAKER_FORCEOPN":          `did you mean "HYSTRIX_COMMAND_GETUSER_CIRCUITBREAKER_FORCEOPEN"?`,
		"HYSTRIX_COMAND_K_FALLBACK_ENABLE":                          `did you mean "HYSTRIX_COMMAND_K_FALLBACK_ENABLED"?`,
		"HYSTIX_COMMAND_K_FALLBACK_ENABLED":                         `did you mean "HYSTRIX_COMMAND_K_FALLBACK_ENABLED"?`,
		"HYSTRIX_POOL_K_CORESIZE":                                   `did you mean "HYSTRIX_THREADPOOL_K_CORESIZE"?`,
		"HYSTRIX_THREADPOOL___CORESIZE":                             "unknown property",
		"HYSTRIX_COMMAND_DEFAULT_EXECUTION_TIMEOUT_IN_MILLISECONDS": `"HYSTRIX_COMMAND_DEFAULT_EXECUTION_ISOLATION_THREAD_TIMEOUTINMILLISECONDS"?`,
		"HYSTRIX_COMMAND_DEFAULT_EXECUTION_FALLBACK_ENABLED":        `did you mean "HYSTRIX_COMMAND_DEFAULT_FALLBACK_ENABLED"?`,
		"HYSTRIX_COMMAND_K_FALLBACK_ENABLED":                        `must be true or false, got "7"`,
		"HYSTRIX_THREADPOOL_K_CORE_SIZE":                            `is "7", but "HYSTRIX_THREADPOOL_K_CORESIZE" is "3"`,
	} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv("HYSTRIX_THREADPOOL_K_CORESIZE", "3")
			t.Setenv(variable, "7")
			reg := command.NewRegistry()
			err := config.LoadEnv(reg)
			assert.ErrorContains(t, err, "hystrix: environment: ")
			assert.ErrorContains(t, err, variable)
			assert.ErrorContains(t, err, want)
			assert.Empty(t, given(reg, "K"))
		})
	}
}

func TestNamesNearNoSettingAreLogged(t *testing.T) {
	for _, name := range []string{"hystrix.enabled", "hystrix.management.endpoints.web.exposure.include", "hystrix.feign.hystrix.enabled", "hystrix.ribbon.ReadTimeout"} {
		for _, file := range []string{properties, yml} {
			log := captureLog(t)
			refusal(t, file, size+"many\n"+name+": 1")
			assert.Empty(t, log.String(), "a file that is refused")
			assert.Equal(t, "2", poolSize(t, file, size+"2\n"+name+": ${UNSET}", config.Ignore(name)))
			assert.Empty(t, log.String(), "a name that is ignored")
			assert.Equal(t, "2", poolSize(t, file, size+"2\n"+name+": ${UNSET}"))
			assert.Regexp(t, "level=WARN .*"+file+".*line 2: "+name, log.String())
		}
	}
	log := captureLog(t)
	load(t, properties, lines(100, "hystrix.mine.a%d=%d"))
	assert.Equal(t, 10, strings.Count(log.String(), "hystrix.mine"))
	assert.Contains(t, log.String(), "count=100")
}

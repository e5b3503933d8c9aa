// Package config loads a registry's settings from the files that Hystrix users
// already have, Java's .properties and Spring's application.yml, and from
// environment variables. [Watch] follows a file as it changes.
//
// A load is all or nothing. A misspelt property or a bad value is an error that
// names the file, the line, the property and the nearest valid name, and the
// settings stay as they were. Whatever lies outside "hystrix" is ignored.
//
// Each file, and the environment, is one source to [command.Registry.Load]: loading
// it again replaces all that it gave before, and a source that is first loaded later
// beats the earlier ones. So load the general file, then the particular one, then
// the environment.
//
// # Files
//
// A file is UTF-8, or UTF-16 with a byte-order mark, with any line endings.
//
// Names may be nested or dotted, in upper or lower case, with or without dashes and
// underscores. Only the key must be spelt exactly, and it may stand in Spring's brackets.
//
// Quotes and spaces around a value are dropped. True, yes, off and 10_000 are understood.
// YAML's unquoted 0500, which Spring reads as 320, is an error.
//
// A .properties file has Java's escapes and continued lines. If "=" ends the name, a colon
// or space in the key needs no backslash. Of two lines for one property, the later holds.
// YAML may have anchors, aliases and "<<", and two different values for one property in one
// document are an error.
//
// Other files, such as application-prod.yml and those of spring.config.import, are not
// followed. Load each in turn.
//
// # Placeholders
//
// In a value, ${name} and ${name:default} come from the environment (app.size also as
// APP_SIZE), or else from any section of the same file. They nest, as in
// ${timeouts.${stage}:500}. One that has no value, reads a YAML list, or stands in a
// document's condition is an error.
//
// # Documents and profiles
//
// Documents are separated by "---", or in .properties by "#---". As in Spring, "#---" is
// only a comment if it is indented, comes right after a "#" comment, or has a comment
// between it and the next property.
//
// A document is turned on by spring.config.activate.on-profile or spring.profiles, which
// may use !, &, | and brackets, or by on-cloud-platform: kubernetes. [Profiles] says which
// profiles are active. Spring's include, group and default are followed, in the file and in
// the environment.
//
// A later document beats an earlier one, as in Spring Boot since 2.4. A YAML file with no
// spring.config.activate, spring.config.import or spring.profiles.group is read as by Boot
// 2.3, where documents rank, from low to high:
//
//  1. Plain documents, in the file's order.
//  2. Those that only an expression such as !test turns on, in reverse order. With no plain
//     document, they rank highest.
//  3. Those that name an active profile, in the order of the profiles. A profile's document
//     may include others, which come right after it.
//
// # Unknown names
//
// The parts of "hystrix" that only Java has are ignored: plugin, stream, config.stream,
// dashboard, metrics, timer.threadpool and shareSecurityContext. So is
// feign.hystrix.enabled. A name that is near no setting, such as hystrix.enabled, is
// ignored and logged through log/slog. An unknown name that has a scope or resembles a
// setting, as hystrix.timeout.enabled does, or one under a misspelt "hystrix", is an error.
// [Ignore] passes over both kinds.
//
// Since a key may hold dots, a section that is indented too far still makes a valid name,
// for a command such as default.execution. So a file's key is refused if it starts with
// "default.", is one typo from "default", or ends in .execution, .isolation, .thread,
// .semaphore or .circuitBreaker. Put a real key like that in brackets.
package config

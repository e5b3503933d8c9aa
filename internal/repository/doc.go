// Package repository has only tests. They check the docs, and what each package imports.
package repository

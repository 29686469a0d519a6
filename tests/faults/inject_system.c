/* The linker sends a program's allocations and system calls here. */
#include <dirent.h>
#include <glob.h>
#include <netdb.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/types.h>

#include "inject.h"
#include "os/util.h"

/* clang-format off */
FAILS(void *, malloc, (size_t size), (size), NULL, ENOMEM)
FAILS(void *, calloc, (size_t count, size_t size), (count, size), NULL, ENOMEM)
FAILS(void *, realloc, (void *old, size_t size), (old, size), NULL, ENOMEM)
FAILS(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size), NULL, ENOMEM)
FAILS(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), NULL, ENOMEM)
FAILS(char *, strdup, (const char *text), (text), NULL, ENOMEM)
FAILS(char *, strndup, (const char *text, size_t size), (text, size), NULL, ENOMEM)
FAILS(int, vasprintf, (char **text, const char *format, va_list rest), (text, format, rest), -1, ENOMEM)
FAILS(FILE *, open_memstream, (char **text, size_t *size), (text, size), NULL, ENOMEM)
FAILS(FILE *, fdopen, (int fd, const char *mode), (fd, mode), NULL, ENOMEM)
FAILS(int, setenv, (const char *name, const char *value, int replace), (name, value, replace), -1, ENOMEM)
FAILS(int, glob, (const char *pattern, int flags, void *on_error, void *found),
      (pattern, flags, on_error, found), GLOB_NOSPACE, ENOMEM)
FAILS(int, getaddrinfo, (const char *host, const char *port, void *hints, void *found),
      (host, port, hints, found), EAI_MEMORY, ENOMEM)
FAILS(void *, tsearch, (void *key, void *root, void *compare), (key, root, compare), NULL, ENOMEM)
FAILS(void *, mmap, (void *at, size_t size, int access, int flags, int fd, off_t offset),
      (at, size, access, flags, fd, offset), MAP_FAILED, ENOMEM)
FAILS(int, madvise, (void *at, size_t size, int advice), (at, size, advice), -1, EINVAL)
FAILS(int, pthread_create, (pthread_t *thread, void *attributes, void *body, void *argument),
      (thread, attributes, body, argument), EAGAIN, EAGAIN)
FAILS(int, eventfd, (unsigned count, int flags), (count, flags), -1, EMFILE)
FAILS(int, open, (const char *path, int flags, int mode), (path, flags, mode), -1, EMFILE)
FAILS(int, openat, (int folder, const char *path, int flags, int mode), (folder, path, flags, mode),
      -1, EMFILE)
FAILS(int, scandirat, (int folder, const char *path, void *entries, void *filter, void *compare),
      (folder, path, entries, filter, compare), -1, EMFILE)
FAILS(DIR *, fdopendir, (int fd), (fd), NULL, ENOMEM)
FAILS(ssize_t, read, (int fd, void *buffer, size_t size), (fd, buffer, size), -1, EIO)
FAILS(ssize_t, pread, (int fd, void *buffer, size_t size, off_t offset), (fd, buffer, size, offset),
      -1, EIO)
FAILS(ssize_t, readlinkat, (int folder, const char *path, char *buffer, size_t size),
      (folder, path, buffer, size), -1, EIO)
FAILS(off_t, lseek, (int fd, off_t offset, int whence), (fd, offset, whence), -1, EIO)
FAILS(int, fstat, (int fd, struct stat *about), (fd, about), -1, EIO)
FAILS(int, fstatat, (int folder, const char *path, struct stat *about, int flags),
      (folder, path, about, flags), -1, EIO)
FAILS(int, faccessat, (int folder, const char *path, int mode, int flags),
      (folder, path, mode, flags), -1, EIO)
FAILS(int, ioctl, (int fd, unsigned long request, void *argument), (fd, request, argument), -1, EIO)

FAILS(ssize_t, write, (int fd, const void *bytes, size_t size), (fd, bytes, size), -1, EIO)
FAILS(ssize_t, pwrite, (int fd, const void *bytes, size_t size, off_t offset), (fd, bytes, size, offset),
      -1, ENOSPC)
FAILS(FILE *, fopen, (const char *path, const char *mode), (path, mode), NULL, EMFILE)
FAILS(int, mkstemp, (char *path), (path), -1, EMFILE)
FAILS(int, mkostemp, (char *path, int flags), (path, flags), -1, EMFILE)
FAILS(int, memfd_create, (const char *name, unsigned flags), (name, flags), -1, EMFILE)
FAILS(int, dup, (int fd), (fd), -1, EMFILE)
FAILS(int, mkdirat, (int folder, const char *path, int mode), (folder, path, mode), -1, ENOSPC)
FAILS(int, unlinkat, (int folder, const char *path, int flags), (folder, path, flags), -1, EIO)
FAILS(int, rename, (const char *from, const char *to), (from, to), -1, EIO)
FAILS(int, fchmod, (int fd, int mode), (fd, mode), -1, EIO)
FAILS(int, fcntl, (int fd, int command, void *argument), (fd, command, argument), -1, ENOLCK)
FAILS(int, stat, (const char *path, struct stat *about), (path, about), -1, EIO)
FAILS(int, lstat, (const char *path, struct stat *about), (path, about), -1, EIO)
FAILS(int, access, (const char *path, int mode), (path, mode), -1, EIO)
FAILS(ssize_t, readlink, (const char *path, char *buffer, size_t size), (path, buffer, size), -1, EIO)
FAILS(char *, realpath, (const char *path, char *buffer), (path, buffer), NULL, EIO)
FAILS(ssize_t, getrandom, (void *buffer, size_t size, unsigned flags), (buffer, size, flags), -1, ENOSYS)
FAILS(int, getentropy, (void *buffer, size_t size), (buffer, size), -1, ENOSYS)

FAILS(pid_t, fork, (void), (), -1, EAGAIN)
FAILS(int, posix_spawn, (pid_t *pid, const char *path, void *actions, void *how, void *words, void *env),
      (pid, path, actions, how, words, env), EAGAIN, EAGAIN)
FAILS(long, syscall, (long number, long a, long b, long c, long d, long e, long f),
      (number, a, b, c, d, e, f), -1, EMFILE)
FAILS(int, signalfd, (int fd, const void *signals, int flags), (fd, signals, flags), -1, EMFILE)
FAILS(int, pipe2, (int *ends, int flags), (ends, flags), -1, EMFILE)
FAILS(int, socketpair, (int domain, int type, int protocol, int *ends), (domain, type, protocol, ends),
      -1, EMFILE)
FAILS(int, socket, (int domain, int type, int protocol), (domain, type, protocol), -1, EMFILE)
FAILS(int, bind, (int fd, const void *address, unsigned size), (fd, address, size), -1, ENOMEM)
FAILS(int, listen, (int fd, int backlog), (fd, backlog), -1, EADDRINUSE)
FAILS(int, connect, (int fd, const void *address, unsigned size), (fd, address, size), -1, ENOMEM)
FAILS(ssize_t, send, (int fd, const void *bytes, size_t size, int flags), (fd, bytes, size, flags),
      -1, ENOBUFS)
FAILS(ssize_t, recv, (int fd, void *buffer, size_t size, int flags), (fd, buffer, size, flags), -1, ENOMEM)
FAILS(int, poll, (void *files, unsigned long count, int timeout), (files, count, timeout), -1, ENOMEM)
FAILS(int, ppoll, (void *files, unsigned long count, void *timeout, void *signals),
      (files, count, timeout, signals), -1, ENOMEM)
/* clang-format on */

int __wrap_asprintf(char **text, const char *format, ...) PRINTF_LIKE(2, 3);

int __wrap_asprintf(char **text, const char *format, ...)
{
    va_list rest;

    va_start(rest, format);

    int length = __wrap_vasprintf(text, format, rest);

    va_end(rest);
    return length;
}

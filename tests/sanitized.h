/* Defines SANITIZED in a build with AddressSanitizer or ThreadSanitizer. */
#ifndef TENON_TESTS_SANITIZED_H
#define TENON_TESTS_SANITIZED_H

#if defined(__has_feature)
#if __has_feature(thread_sanitizer) || __has_feature(address_sanitizer)
#define SANITIZED 1
#endif
#endif
#if defined(__SANITIZE_THREAD__) || defined(__SANITIZE_ADDRESS__)
#define SANITIZED 1
#endif

#endif

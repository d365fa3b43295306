/* A vendor's library, built in two versions that export the same symbol. */
__attribute__((visibility("default"))) const char *odd_sdk_version(void);
const char *odd_sdk_version(void) { return SDK_VERSION; }

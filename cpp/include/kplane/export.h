/* What a shared library exports. Everything that is not marked stays inside it. */
#ifndef KPLANE_EXPORT_H
#define KPLANE_EXPORT_H

#define KPLANE_API __attribute__((visibility("default")))

/* For the members of an exported class that only the library uses. */
#define KPLANE_INTERNAL __attribute__((visibility("hidden")))

#endif

/* Short locks on any object. A fork waits until none is held, so the child never inherits a locked one. */
#ifndef RUSH_BASE_LOCK_H
#define RUSH_BASE_LOCK_H

/* Objects share a few mutexes, so a thread may hold only one lock at a time. */
void lock_object(const void *object);
void unlock_object(const void *object);

#endif

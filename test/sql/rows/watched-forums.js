export const transient = "yoke_private.watched_forums";
export const insert = `select yoke_private.forums_watch(array[forum_id]) from call`;

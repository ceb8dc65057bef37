-- A job queue's name must fit in the name of a notification channel. This is `job_queue` in store/write/jobs.py.
UPDATE lanes SET job_queue = kind || '#' || left(encode(sha256(convert_to(
    length(queue) || ':' || concat_ws(':', kind, queue, nullif(task, '')), 'UTF8'
)), 'hex'), 24)
WHERE octet_length(job_queue) > 40 OR job_queue LIKE kind || '#%';

-- Slots whose attempt has ended while its code runs on; and those of them, or of the claimed ones, that make no progress.
ALTER TABLE workers ADD COLUMN lingering integer NOT NULL DEFAULT 0, ADD COLUMN stuck integer NOT NULL DEFAULT 0;

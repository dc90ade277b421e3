-- Makes the tables that a shop would have already. In this folder: psql "$SHOP_DB" -f load.sql
\set ON_ERROR_STOP on
BEGIN;

CREATE TABLE orders (
    invoice text, sku text, description text, quantity integer,
    ordered_at timestamp, price numeric, customer numeric, country text
);
\copy orders FROM 'orders.csv' WITH (FORMAT csv, HEADER)
CREATE INDEX ON orders (ordered_at);

-- The data has no categories, so words in the titles stand in for them.
-- Codes that start with a letter are postage, fees and the like.
CREATE TABLE products AS
SELECT sku, title, CASE
    WHEN title ~* '\m(christmas|xmas|advent|easter|santa)' THEN 'seasonal'
    WHEN title ~* '\m(mug|cup|teacup|teapot|plate|bowl|cake|baking|jam|kitchen|apron|cutlery|pantry)' THEN 'kitchen'
    WHEN title ~* '\m(bag|shopper|purse|backpack)' THEN 'bags'
    WHEN title ~* '\m(candle|t-light|lantern|light|lamp)' THEN 'lighting'
    WHEN title ~* '\m(garden|plant|bird|parasol|watering)' THEN 'garden'
    WHEN title ~* '\m(card|wrap|ribbon|pencil|pen\M|notebook|tape)' THEN 'stationery'
    WHEN title ~* '\m(necklace|bracelet|earring)' THEN 'jewellery'
    ELSE 'home'
END AS category
FROM (
    SELECT DISTINCT ON (sku) sku, trim(description) AS title
    FROM orders
    WHERE sku ~ '^[0-9]' AND price > 0 AND description IS NOT NULL
    ORDER BY sku, ordered_at DESC, description
) AS latest;

COMMIT;

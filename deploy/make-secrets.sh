#!/bin/sh
# Writes a deployment's secrets, one to a file. It keeps the files that exist.
#
#   deploy/make-secrets.sh [FOLDER [POSTGRES_HOST:PORT [URL_PARAMETERS]]]
set -eu
folder=${1:-$(dirname "$0")/secrets}
server=${2:-postgres:5432}
parameters=${3:+?$3}

random() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }
save() { [ -e "$folder/$1" ] || printf %s "$2" > "$folder/$1"; }

# The folder keeps other users out. The files must be readable by the users inside the containers.
mkdir -p "$folder"
chmod 700 "$folder"
umask 022

save postgres_password "$(random)"
save admin_database_url \
    "postgresql://postgres:$(cat "$folder/postgres_password")@$server/postgres$parameters"
for service in ingest review ranking; do
    save "${service}_database_url" \
        "postgresql://rankloop_$service:$(random)@$server/rankloop_$service$parameters"
done
save service_token "$(random)"
save operator_key "fnf_$(random)"
echo "The secrets are in $folder. The operator's API key is the file operator_key."

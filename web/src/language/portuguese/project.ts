// In Portuguese: projects, keys, the account and the API reference.

export const project = {
  "The two passwords differ.": "As duas senhas são diferentes.",
  "The password is set.": "A senha foi definida.",
  "With one, you can sign in without a link. Setting it ends your other sessions.":
    "Com ela, você entra sem um link. Defini-la encerra suas outras sessões.",
  "Set password": "Definir senha",
  "New password": "Nova senha",
  "Type it again": "Digite-a de novo",
  Datasets: "Conjuntos de dados",
  "Each holds reported searches, and the pairs made from them.":
    "Cada um guarda as buscas enviadas e os pares criados a partir delas.",
  "New dataset": "Novo conjunto de dados",
  Create: "Criar",
  Name: "Nome",
  "The project has no dataset.": "O projeto não tem conjunto de dados.",
  "Export searches": "Exportar buscas",
  "Erase searches": "Apagar buscas",
  "Their text is removed for good. Pairs that were made from them stay.":
    "O texto delas é removido para sempre. Os pares criados a partir delas ficam.",
  "Erased {n} search.": "{n} busca apagada.",
  "Erased {n} searches.": "{n} buscas apagadas.",
  "Delete {name}?": "Excluir {name}?",
  "That is not its name.": "O nome não é esse.",
  "All that it holds is deleted. This can't be undone.":
    "Todo o conteúdo é excluído. Isso não pode ser desfeito.",
  "Type its name to confirm": "Digite o nome para confirmar",
  "Give each application the narrowest scope that it needs.":
    "Dê a cada aplicação o menor escopo de que ela precisa.",
  "New key": "Nova chave",
  Scope: "Escopo",
  "report: sends searches for review": "report: envia buscas para revisão",
  "search: searches and uses the models": "search: busca e usa os modelos",
  "all: does whatever you can": "all: faz tudo o que você pode",
  "Your new key": "Sua nova chave",
  "Copy it now. It is shown only once.": "Copie-a agora. Ela só é mostrada uma vez.",
  Key: "Chave",
  Created: "Criada em",
  "No keys": "Nenhuma chave",
  Revoke: "Revogar",
  "Revoke {name}?": "Revogar {name}?",
  "It stops working, and so do the sessions and sign-in links that it made.":
    "Ela deixa de funcionar, assim como as sessões e os links de acesso que criou.",
  Source: "Fonte",
  "A hub id or a folder, if rankloop is to serve the model.":
    "Um id do hub ou uma pasta, se o rankloop for servir o modelo.",
  Models: "Modelos",
  "The names that a reported search can give as its model.":
    "Os nomes que uma busca enviada pode indicar como seu modelo.",
  "New model": "Novo modelo",
  "Lowercase letters, digits, dots, hyphens and underscores.":
    "Letras minúsculas, dígitos, pontos, hifens e sublinhados.",
  Revision: "Revisão",
  Revisions: "Revisões",
  "New revision": "Nova revisão",
  "None yet. The base models need no registration.":
    "Nenhum ainda. Os modelos base não precisam de registro.",
  "No source": "Sem fonte",
  "Project {slug}": "Projeto {slug}",
  Switches: "Recursos",
  "While it is off, searches can't be reported or reviewed. None is lost.":
    "Enquanto desativado, não se enviam nem se revisam buscas. Nenhuma se perde.",
  Reranking: "Reordenação",
  "While it is off, a search that asks for a reranker is refused.":
    "Enquanto desativada, uma busca que pede um reordenador é recusada.",
  "Delete the project": "Excluir o projeto",
  "Its datasets, models, collections and keys go with it.":
    "Seus conjuntos de dados, modelos, coleções e chaves vão junto.",
  "Delete project": "Excluir projeto",
  Projects: "Projetos",
  "A project holds datasets, models and collections.":
    "Um projeto guarda conjuntos de dados, modelos e coleções.",
  "New project": "Novo projeto",
  "Lowercase letters, digits and hyphens.": "Letras minúsculas, dígitos e hifens.",
  On: "Ativado",
  Off: "Desativado",
  Settings: "Configurações",
  "No projects yet": "Ainda não há projetos",
  "A new project starts with one dataset, ready for searches.":
    "Um projeto novo começa com um conjunto de dados, pronto para receber buscas.",
  "Every route is also a gRPC method. Send a key as Authorization: Bearer.":
    "Cada rota também é um método gRPC. Envie a chave em Authorization: Bearer.",
  "Download OpenAPI": "Baixar OpenAPI",
  "Search routes": "Buscar rotas",
  "No route matches.": "Nenhuma rota corresponde.",
  "Query parameters": "Parâmetros de consulta",
  "Request body": "Corpo da requisição",
  Answer: "Resposta",
  required: "obrigatório",
  Fields: "Campos",
  "Ranking units": "Unidades de reordenação",
  "A unit is 100 reranked records. Passing the allowance fails nothing.":
    "Uma unidade são 100 registros reordenados. Passar da franquia não faz nada falhar.",
  "of {free} free units used": "de {free} unidades gratuitas usadas",
  "The 30 days start with the first reranked search.":
    "Os 30 dias começam na primeira busca reordenada.",
  "Over the allowance: {units} units, at a cost of {cost}.":
    "Acima da franquia: {units} unidades, ao custo de {cost}.",
  "Units by day. The highest: {most}.": "Unidades por dia. O máximo: {most}.",
  "Ranking units by day": "Unidades de reordenação por dia",
};

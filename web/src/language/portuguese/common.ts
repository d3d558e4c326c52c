// In Portuguese: the words that several pages share, signing in, and the API's refusals.

export const common = {
  "Search feedback": "Feedback de busca",
  "Training pairs": "Pares de treino",
  Playground: "Playground",
  Project: "Projeto",
  "API keys": "Chaves de API",
  "API reference": "Referência da API",
  "All projects": "Todos os projetos",
  Dataset: "Conjunto",
  Pages: "Páginas",
  "Your account": "Sua conta",
  "Switch theme": "Trocar o tema",
  "Sign out": "Sair",
  "Sign in": "Entrar",
  Account: "Conta",
  Password: "Senha",
  "This link has been used or has expired.": "Este link já foi usado ou expirou.",
  "Your session has expired. Sign in to go on.": "Sua sessão expirou. Entre para continuar.",
  "Wrong account or password.": "Conta ou senha incorreta.",
  "First time here? Open the link that this command printed:":
    "Primeira vez aqui? Abra o link que este comando mostrou:",
  "Page not found": "Página não encontrada",
  "There is nothing at this address.": "Não há nada neste endereço.",
  "Go to the inbox": "Ir para a caixa de entrada",
  Anchor: "Âncora",
  Positive: "Positivo",
  Negative: "Negativo",
  None: "Nenhum",
  Any: "Qualquer",
  Optional: "Opcional",
  Cancel: "Cancelar",
  Close: "Fechar",
  Save: "Salvar",
  Open: "Abrir",
  Delete: "Excluir",
  Erase: "Apagar",
  Actions: "Ações",
  "Result {rank}": "Resultado {rank}",
  "Pair {id}": "Par {id}",
  "{n} pair": "{n} par",
  "{n} pairs": "{n} pares",
  "Saved {n} pair.": "{n} par salvo.",
  "Saved {n} pairs.": "{n} pares salvos.",
  "revision {n}": "revisão {n}",
  "Received before": "Recebidas antes de",
  "Clear the filters": "Limpar os filtros",
  "Open the pair in the way": "Abrir o par em conflito",
  "Show less": "Mostrar menos",
  "Show more": "Mostrar mais",
  Copy: "Copiar",
  "Copied.": "Copiado.",
  "The browser would not copy it. Select the text and copy it yourself.":
    "O navegador não permitiu copiar. Selecione o texto e copie-o.",
  "Loading…": "Carregando…",
  "Try again": "Tentar de novo",
  "Load more": "Carregar mais",
  "The download was cut off. Try again.": "O download foi interrompido. Tente de novo.",
  "The server can't be reached. Check the connection and try again.":
    "Não foi possível acessar o servidor. Verifique a conexão e tente de novo.",
  "A service is down. It is safe to try again.":
    "Um serviço está fora do ar. É seguro tentar de novo.",
  "Your session had ended. Try again.": "Sua sessão tinha expirado. Tente de novo.",
  "This account may not do that.": "Esta conta não pode fazer isso.",
  "That name is taken.": "Esse nome já está em uso.",
  "You have no such project.": "Você não tem esse projeto.",
  "You have no such dataset.": "Você não tem esse conjunto de dados.",
  "This search is not in the dataset. It may have been erased.":
    "Esta busca não está no conjunto de dados. Ela pode ter sido apagada.",
  "The project has no such model.": "O projeto não tem esse modelo.",
  "This pair is not in the dataset. It may have been deleted.":
    "Este par não está no conjunto de dados. Ele pode ter sido excluído.",
  "Search feedback is switched off for this project.":
    "O feedback de busca está desativado neste projeto.",
  "This was changed elsewhere since you opened it.":
    "Isto foi alterado em outro lugar depois que você o abriu.",
  "This search has already been decided.": "Esta busca já foi decidida.",
  "Label conflict: the negative is a positive for this query.":
    "Conflito de rótulos: o negativo é um positivo para esta consulta.",
  "Label conflict: a positive is already a negative for this query.":
    "Conflito de rótulos: um positivo já é um negativo para esta consulta.",
  "The negative is the query itself, or an equal pair exists.":
    "O negativo é a própria consulta, ou já existe um par igual.",
  "The dataset holds as many pairs as it may.": "O conjunto de dados atingiu o limite de pares.",
  "The pair or the project holds as many tags as it may.":
    "O par ou o projeto atingiu o limite de etiquetas.",
  "That is more than the server takes in one request.":
    "Isso é mais do que o servidor aceita em uma requisição.",
  "The dataset is full. Erase old searches to make room.":
    "O conjunto de dados está cheio. Apague buscas antigas para liberar espaço.",
  "Too many searches were reported. Try again in {seconds} s.":
    "Foram enviadas buscas demais. Tente de novo em {seconds} s.",
  "Too many tries. Try again in {seconds} s.": "Tentativas demais. Tente de novo em {seconds} s.",
};
